#include "sender.hpp"

namespace kcp {
namespace {

constexpr double backlog_seconds = 0.006;
constexpr std::size_t least_backlog = 8 * full_payload;
constexpr std::size_t most_backlog = 384 * full_payload;

/// So that a link which comes back is soon found.
constexpr duration longest_backoff = 1s;

constexpr double lossy_share = 0.01;
constexpr double loss_weight = 1.0 / 128;

/// Parity hides the losses that it repairs, so a link counts as lossy for a while.
constexpr duration loss_memory = 30s;

/// On a shorter trip, sending again is as quick as parity.
constexpr duration long_trip = 20ms;

} // namespace

std::size_t sender::write(std::string_view data) {
    const auto limit = backlog_limit();
    const auto taken = data.substr(0, limit - std::min(limit, unsent()));
    bytes_.append(taken);
    writer_waits_ = taken.size() < data.size();
    return taken.size();
}

void sender::end() noexcept {
    end_ = std::max(end_, ending::wanted);
}

std::size_t sender::backlog_limit() const noexcept {
    const auto wanted = static_cast<std::size_t>(flow_.rate() * backlog_seconds);
    return std::clamp(wanted - (wanted % full_payload), least_backlog, most_backlog);
}

sender::record* sender::find(std::int64_t number) noexcept {
    if (number < oldest_ || number >= next_number()) {
        return nullptr;
    }
    auto& found = segments_[static_cast<std::size_t>(number - oldest_)];
    return found.state != fate::acked ? &found : nullptr;
}

void sender::on_segment(const segment& arrived, instant now) {
    const auto awaited = widen(arrived.awaited, oldest_);
    if (awaited > next_number()) {
        return;
    }
    peer_edge_ = std::max(peer_edge_, awaited + arrived.window);
    if (arrived.kind == command::ack) {
        on_ack(arrived, now);
    }
    while (!segments_.empty() && (oldest_ < awaited || segments_.front().state == fate::acked)) {
        mark_acked(oldest_, false, now);
        bytes_.drop_before(segments_.front().offset + segments_.front().size);
        segments_.pop_front();
        ++oldest_;
    }
}

void sender::on_ack(const segment& ack, instant now) {
    const auto number = widen(ack.number, oldest_);
    if (const auto* acked = find(number)) {
        const bool is_echoed = stamp_at(acked->left.at) == ack.stamp;
        if (is_echoed) {
            flow_.trips().add(now - acked->left.at);
        }
        mark_acked(number, is_echoed, now);
    }
    for (auto before = number - ack.fragment; before < number; ++before) {
        mark_acked(before, false, now);
    }
}

void sender::mark_acked(std::int64_t number, bool is_echoed, instant now) {
    auto* const acked = find(number);
    if (acked == nullptr) {
        return;
    }
    if (std::exchange(acked->state, fate::acked) == fate::in_flight) {
        flow_.on_left_flight(header_size + acked->size);
    }
    flow_.on_delivered(header_size + acked->size);
    loss_share_ += ((acked->repeated && is_echoed ? 1 : 0) - loss_share_) * loss_weight;
    if (loss_share_ > lossy_share) {
        lossy_until_ = now + loss_memory;
    }
    waiting_since_ = now;
    timeouts_ = 0;
    // Of one that was sent twice, only the echo of its stamp tells which has arrived.
    if ((is_echoed || !acked->repeated) && acked->serial > acked_serial_) {
        acked_serial_ = acked->serial;
        acked_trip_ = now - acked->left.at;
        news_ = acked->left;
    }
}

void sender::mark_lost(record& missing) {
    missing.state = fate::lost;
    flow_.on_left_flight(header_size + missing.size);
}

void sender::review(instant now) {
    find_losses(now);
    if (const auto latest = std::exchange(news_, std::nullopt)) {
        flow_.on_acks(*latest, now);
    }
    if (now >= timeout()) {
        if (auto& first = segments_.front(); first.state == fate::in_flight) {
            mark_lost(first);
            lost_.push_front(oldest_);
        }
        overdue_ = true;
        waiting_since_ = now;
        timeouts_ = std::min(timeouts_ + 1, 10);
    }
}

void sender::find_losses(instant now) {
    const auto allowed = acked_trip_ + std::max<duration>(flow_.trips().least() / 8, 1ms);
    next_loss_ = never;
    for (; !sendings_.empty(); sendings_.pop_front()) {
        const auto [number, serial] = sendings_.front();
        auto* const awaited = find(number);
        if (awaited == nullptr || awaited->serial != serial || awaited->state != fate::in_flight) {
            continue;
        }
        if (serial > acked_serial_) {
            return;
        }
        if (now < awaited->left.at + allowed) {
            next_loss_ = awaited->left.at + allowed;
            return;
        }
        mark_lost(*awaited);
        lost_.push_back(number);
    }
}

instant sender::timeout() const noexcept {
    if (segments_.empty()) {
        return never;
    }
    const auto first = flow_.trips().timeout();
    return waiting_since_ + std::max(first, std::min(first * (1 << timeouts_), longest_backoff));
}

bool sender::may_send_new() const noexcept {
    return has_new() && next_number() < peer_edge_ && segments_.size() < widest_window;
}

std::optional<sender::piece> sender::next(instant now) {
    while (!lost_.empty() && find(lost_.front()) == nullptr) {
        lost_.pop_front();
    }
    overdue_ = overdue_ && !lost_.empty();
    if (!overdue_ && now < flow_.next_departure()) {
        return std::nullopt;
    }
    if (!lost_.empty()) {
        return piece{lost_.front(), find(lost_.front())->size};
    }
    if (may_send_new()) {
        return piece{next_number(), std::min(unsent(), full_payload)};
    }
    if (!has_new() && !writer_waits_) {
        flow_.on_underused();
    }
    return std::nullopt;
}

void sender::send(const piece& chosen, char* to, instant now) {
    if (segments_.empty()) {
        waiting_since_ = now;
    }
    if (chosen.number == next_number()) {
        segments_.push_back({.offset = next_offset_, .size = chosen.size});
        next_offset_ += chosen.size;
        end_ = chosen.size == 0 ? ending::sent : end_;
    } else {
        lost_.pop_front();
    }
    auto& leaving = *find(chosen.number);
    bytes_.copy(leaving.offset, leaving.size, to);
    leaving.repeated = leaving.serial != 0;
    leaving.serial = ++serial_;
    leaving.state = fate::in_flight;
    leaving.left = flow_.on_sent(header_size + leaving.size, now);
    sendings_.push_back({chosen.number, serial_});
    overdue_ = false;
}

instant sender::deadline() const noexcept {
    const bool has_work = !lost_.empty() || may_send_new();
    return std::min({timeout(), next_loss_, has_work ? flow_.next_departure() : never});
}

bool sender::wants_parity(instant now) const noexcept {
    return now < lossy_until_ && flow_.trips().least() >= long_trip && !writer_waits_ &&
           flow_.has_spare_room(unsent());
}

} // namespace kcp
