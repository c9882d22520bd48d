#include <culvert/udp/delay_window.hpp>

#include <algorithm>
#include <limits>
#include <utility>

namespace culvert::udp {

using namespace std::chrono_literals;

std::size_t delay_window::room(clock::time_point now) const noexcept {
    if (marked_at_ == clock::time_point()) {
        return std::numeric_limits<std::size_t>::max();
    }
    // The first receipt to show a queue would come only once all of it has drained.
    const bool overdue =
        !marks_.empty() && now - marks_.front().sent_at > 2 * (round_trip_ + slack());
    const auto size = overdue ? smallest : size_;
    return size - std::min(size, in_flight_);
}

bool delay_window::on_sent(std::size_t bytes, clock::time_point now) {
    in_flight_ += bytes;
    unmarked_ += bytes;
    // Seldom, as a receipt may cost a write of its own; but a full window always has one coming.
    const bool due =
        unmarked_ >= smallest / 2 && (unmarked_ >= size_ / 2 || now - marked_at_ > 10ms);
    if (!due && marked_at_ != clock::time_point()) {
        return false;
    }
    marked_at_ = now;
    marks_.push_back({.sent_at = now,
                      .covers = std::exchange(unmarked_, 0),
                      .in_flight = in_flight_,
                      .unhindered = in_flight_ <= smallest || size_ == smallest});
    return true;
}

bool delay_window::on_receipt(clock::time_point now) noexcept {
    if (marks_.empty()) {
        return false;
    }
    const auto answered = marks_.front();
    marks_.erase(marks_.begin());
    in_flight_ -= answered.covers;

    // It may rise too: delay that others cause, such as a download, is no reason to starve.
    const auto took = std::max<clock::duration>(now - answered.sent_at, 1us);
    round_trip_ = answered.unhindered ? took : std::min(round_trip_, took);

    const auto headroom = std::chrono::duration<double>(round_trip_ + slack()) / took;
    const auto fitting = std::max(
        static_cast<std::size_t>(static_cast<double>(answered.in_flight) * std::min(headroom, 2.0)),
        smallest);
    size_ = headroom < 1 ? std::min(size_, fitting) : std::max(size_, fitting);

    if (took > round_trip_ + slack() / 2) {
        queued_at_ = now;
    } else if (now - queued_at_ > 2s + 4 * round_trip_) {
        size_ = std::max(size_, usual);
    }
    return true;
}

delay_window::clock::duration delay_window::slack() const noexcept {
    return std::max<clock::duration>(50ms, round_trip_ / 2);
}

} // namespace culvert::udp
