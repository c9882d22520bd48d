#include <culvert/udp/outbox.hpp>

namespace culvert::udp {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_held = 1 << 20;
constexpr std::size_t most_owed = 128 << 10;

/// So little, or a lone packet, is a link that has stalled and not one that is overloaded.
constexpr std::size_t never_shed = 4 << 10;

constexpr auto longest_burst = 200ms;
constexpr auto wait_in_overload = 20ms;
constexpr auto wait_for_connection = 3s;

constexpr auto never = clock::time_point::max();

} // namespace

bool outbox::add(const codec& format, const packet& outgoing) {
    const auto before = packets_.size();
    // In large steps, so that a queue which moves is seldom copied.
    if (const auto needed = (2 * outgoing.payload.size()) + 256; packets_.room() < needed) {
        std::ignore = packets_.prepare(std::max({needed, before, std::size_t{32} << 10U}));
    }
    if (!format.encode(outgoing, packets_)) {
        packets_.commit(0);
        return false;
    }
    waiting_.push_back({.size = packets_.size() - before});
    return true;
}

bool outbox::add_signal(std::string_view frame) {
    owed_.append(frame);
    return owed_.size() <= most_owed;
}

status outbox::write(stream& to, std::size_t room) {
    std::size_t begun = 0;
    status result = 1;
    while (result > 0 && (!owed_.empty() || (has_packets() && begun < room))) {
        if (!owed_.empty()) {
            result = to.write(owed_.bytes());
            owed_.consume(count_of(result));
        } else {
            result = to.write(packets_.bytes().substr(0, room - begun));
            begun += take_off(count_of(result));
        }
    }
    tidy();
    return result == CULVERT_FAILED ? result : status_of(begun);
}

/// Returns the whole size of the packets that `written` reaches into.
std::size_t outbox::take_off(std::size_t written) {
    std::size_t begun = 0;
    while (begun < written) {
        begun += waiting_[first_++].size;
    }
    if (begun > written) {
        owed_.append(packets_.bytes().substr(written, begun - written));
    }
    packets_.consume(begun);
    return begun;
}

template <class Condition>
std::size_t outbox::drop_while(Condition unwanted) noexcept {
    std::size_t count = 0;
    for (; has_packets() && unwanted(waiting_[first_]); ++count) {
        packets_.consume(waiting_[first_++].size);
    }
    return count;
}

std::size_t outbox::hold(clock::time_point now) noexcept {
    for (auto index = waiting_.size(); index > first_ && waiting_[index - 1].held_since == never;) {
        waiting_[--index].held_since = now;
        standing_since_ = std::min(standing_since_, now);
    }
    const auto count = drop_while([&](const parcel&) { return packets_.size() > most_held; });
    tidy();
    return count;
}

std::size_t outbox::shed(clock::time_point now) noexcept {
    if (standing_since_ > now - longest_burst) {
        return 0;
    }
    return drop_while([&](const parcel& oldest) {
        return oldest.held_since < now - wait_in_overload &&
               packets_.size() > std::max(oldest.size, never_shed);
    });
}

std::size_t outbox::restart(clock::time_point now) noexcept {
    owed_.clear();
    standing_since_ = never;
    const auto count = drop_while(
        [&](const parcel& oldest) { return oldest.held_since < now - wait_for_connection; });
    for (auto& each : waiting_) {
        each.held_since = never;
    }
    return count;
}

void outbox::tidy() noexcept {
    if (!has_packets()) {
        standing_since_ = never;
    }
    if (first_ > waiting_.size() / 2) {
        waiting_.erase(waiting_.begin(),
                       waiting_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
    }
}

} // namespace culvert::udp
