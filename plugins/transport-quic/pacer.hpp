// The clock that ngtcp2 is given, and its pacing on a loop whose timers count milliseconds.
//
// After each burst ngtcp2 names the time of the next, and credits a caller who comes late, without
// a limit. Waking for that time would cost each small message a timer, and sleeping through it
// would let a transfer after a pause go unpaced. So the wait is ended in retrospect, at a time that
// leaves a credit of a few milliseconds at most.
#pragma once

#include "ngtcp2.hpp"

namespace culvert::quic {

class pacer {
public:
    [[nodiscard]] ngtcp2_tstamp now() const noexcept { return now_; }
    [[nodiscard]] clock::time_point time() const noexcept {
        return clock::time_point(std::chrono::nanoseconds(now_));
    }
    [[nodiscard]] bool is_waiting() const noexcept { return next_burst_ != never; }

    /// Reads the clock. Returns ngtcp2's error, if any.
    [[nodiscard]] int advance(ngtcp2_conn* engine) noexcept {
        now_ = stamp_now();
        if (next_burst_ > now_) {
            return 0;
        }
        const auto due = std::exchange(next_burst_, never);
        return ngtcp2_conn_handle_expiry(engine, std::min(now_, due + allowance_));
    }

    /// `more_to_send` if the burst was cut short. Returns when ngtcp2 needs to be called next.
    [[nodiscard]] ngtcp2_tstamp after_burst(ngtcp2_conn* engine, bool more_to_send) noexcept {
        const auto otherwise = ngtcp2_conn_get_expiry(engine);
        if (is_waiting()) {
            return otherwise; // It was acknowledgements, which must not cut the wait short.
        }
        ngtcp2_conn_update_pkt_tx_time(engine, now_);
        const auto with_pacing = ngtcp2_conn_get_expiry(engine);
        if (with_pacing < otherwise) {
            next_burst_ = with_pacing;
            allowance_ = more_to_send ? cost_of_a_burst : 0;
            allowance_ = next_burst_ > now_ ? lateness_of_a_timer : allowance_;
        }
        return more_to_send ? with_pacing : otherwise;
    }

private:
    static constexpr ngtcp2_tstamp never = UINT64_MAX;
    static constexpr ngtcp2_duration lateness_of_a_timer = 2 * NGTCP2_MILLISECONDS;
    static constexpr ngtcp2_duration cost_of_a_burst = 250 * NGTCP2_MICROSECONDS;

    ngtcp2_tstamp now_ = stamp_now();
    ngtcp2_tstamp next_burst_ = never;
    ngtcp2_duration allowance_ = 0;
};

} // namespace culvert::quic
