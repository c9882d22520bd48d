#include "receiver.hpp"

namespace kcp {
namespace {

/// Past this, a segment that comes early is as good as lost.
constexpr std::size_t most_early_bytes = 96 << 20;
constexpr std::size_t early_overhead = 128;
std::atomic<std::size_t> early_bytes = 0;

constexpr std::size_t most_acks = 4096;

} // namespace

receiver::early_segment::early_segment(std::string_view payload) : payload_(payload) {
    early_bytes += payload_.size() + early_overhead;
}

receiver::early_segment::~early_segment() {
    early_bytes -= payload_.size() + early_overhead;
}

bool receiver::early_segment::has_room() noexcept {
    return early_bytes < most_early_bytes;
}

std::uint16_t receiver::window() const noexcept {
    const auto unread = static_cast<std::int64_t>(bytes_.size() / full_payload);
    return static_cast<std::uint16_t>(std::max<std::int64_t>(limit_ - unread, 0));
}

bool receiver::has_window_news() const noexcept {
    return awaited_ + window() > told_edge_ + (limit_ / 2);
}

void receiver::on_data(const segment& arrived, duration trip, instant now) {
    const auto number = widen(arrived.number, awaited_);
    if (number >= awaited_ + window() || (number > awaited_ && !early_segment::has_room())) {
        return;
    }
    ack latest{.number = arrived.number, .stamp = arrived.stamp};
    const bool follows = !acks_.empty() && acks_.back().number + 1 == arrived.number;
    bool is_urgent = true;
    if (number == awaited_) {
        is_urgent = !early_.empty() || arrived.payload.empty();
        deliver(arrived.payload);
        for (; !early_.empty() && early_.begin()->first == awaited_; early_.erase(early_.begin())) {
            deliver(early_.begin()->second.payload());
        }
        grow_window(awaited_ - number, trip, now);
        add_ack(latest, follows); // Every header acks all that is in order.
    } else if (number > awaited_) {
        early_.try_emplace(number, arrived.payload);
        if (merges_ && last_early_ && last_early_->number + 1 == arrived.number) {
            latest.run = static_cast<std::uint8_t>(last_early_->run + 1); // Wraps into a new run.
        }
        last_early_ = latest;
        add_ack(latest, follows && latest.run > 0);
    } else {
        add_ack(latest, false);
    }
    unacked_bytes_ += arrived.payload.size();
    is_urgent = is_urgent || unacked_bytes_ >= 2 * full_payload;
    ack_deadline_ = std::min(ack_deadline_, is_urgent ? now : now + (own_ack_delay / 2));
}

void receiver::deliver(std::string_view payload) {
    ++awaited_;
    ended_ = ended_ || payload.empty();
    if (!ended_) {
        bytes_.append(payload);
    }
}

void receiver::grow_window(std::int64_t delivered, duration trip, instant now) noexcept {
    if (now >= trip_ends_) {
        trip_ends_ = now + trip;
        delivered_in_trip_ = 0;
    }
    delivered_in_trip_ += delivered;
    // What lies unread does not count, so a reader that has stalled gets no more room.
    const auto read = delivered_in_trip_ - (limit_ - window());
    limit_ = std::clamp<std::int64_t>(4 * read, limit_, widest_window);
}

void receiver::add_ack(const ack& latest, bool replaces) {
    if (replaces) {
        acks_.back() = latest;
    } else if (acks_.size() < most_acks) {
        acks_.push_back(latest);
    }
}

void receiver::on_acks_sent() noexcept {
    acks_.clear();
    ack_deadline_ = never;
    unacked_bytes_ = 0;
}

} // namespace kcp
