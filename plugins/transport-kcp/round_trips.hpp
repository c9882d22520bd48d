// What is known of the time from a segment to its ack.
#pragma once

#include "segment.hpp"

namespace kcp {

/// How long an ack may be held back. frp sends its acks on a tick.
inline constexpr duration own_ack_delay = 2ms;
inline constexpr duration frp_ack_delay = 20ms;

class round_trips {
public:
    [[nodiscard]] duration least() const noexcept { return least_; }
    [[nodiscard]] duration usual() const noexcept { return usual_; }
    [[nodiscard]] duration ack_delay() const noexcept { return ack_delay_; }

    /// After which an ack is overdue.
    [[nodiscard]] duration timeout() const noexcept {
        return usual_ + std::max<duration>(4 * spread_, 5ms) + ack_delay_;
    }

    void set_ack_delay(duration delay) noexcept { ack_delay_ = delay; }

    void add(duration sample) noexcept {
        sample = std::max<duration>(sample, 10us);
        if (!measured_) {
            measured_ = true;
            least_ = usual_ = sample;
            spread_ = sample / 2;
        }
        least_ = std::min(least_, sample);
        recent_least_ = std::min(recent_least_, sample);
        spread_ += (std::chrono::abs(sample - usual_) - spread_) / 4;
        usual_ += (sample - usual_) / 8;
    }

    /// Forgets the samples from before the last call, as the route may have become longer.
    void renew_least() noexcept {
        if (recent_least_ != duration::max()) {
            least_ = recent_least_;
            recent_least_ = duration::max();
        }
    }

private:
    bool measured_ = false;
    duration least_ = 100ms;
    duration recent_least_ = duration::max();
    duration usual_ = 100ms;
    duration spread_ = 50ms;
    duration ack_delay_ = frp_ack_delay;
};

} // namespace kcp
