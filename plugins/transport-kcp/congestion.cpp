#include "congestion.hpp"

namespace kcp {
namespace {

using seconds = std::chrono::duration<double>;

/// What a late timer may make up for at once. Timers count in milliseconds.
constexpr duration pacing_credit = 3ms;

constexpr std::size_t least_window = 4 * packet_size;
constexpr int cruising_rounds = 4;
constexpr int rounds_per_cycle = cruising_rounds + 2;
constexpr duration shortest_cycle = 50ms;
constexpr duration between_ebbs = 10s;

} // namespace

bool congestion::has_spare_room(std::size_t backlog) const noexcept {
    const bool queue_is_short = trips_.usual() < (trips_.least() * 5 / 4) + trips_.ack_delay();
    return queue_is_short &&
           in_flight_ + backlog < std::max(carried_in(trips_.least()) / 2, least_window);
}

departure congestion::on_sent(std::size_t size, instant now) noexcept {
    if (in_flight_ == 0) {
        delivered_at_ = delivered_left_at_ = now;
    }
    in_flight_ += size;
    pace(size, now);
    return {.at = now,
            .delivered = delivered_,
            .delivered_at = delivered_at_,
            .delivered_left_at = delivered_left_at_,
            .underused = delivered_ < underused_until_ || phase_ == phase::ebb};
}

void congestion::pace(std::size_t size, instant now) noexcept {
    paced_until_ = std::max(paced_until_, now - pacing_credit) +
                   duration_cast<duration>(seconds(static_cast<double>(size) / pace_));
}

void congestion::on_acks(const departure& latest, instant now) noexcept {
    delivered_at_ = now;
    delivered_left_at_ = latest.at;
    // Acks that come in a bunch must not pass for a rate above that of sending.
    const auto span = std::max(now - latest.delivered_at, latest.at - latest.delivered_left_at);
    if (span >= trips_.least()) {
        const auto arrived = static_cast<double>(delivered_ - latest.delivered);
        rates_[0] = std::max(rates_[0], arrived / seconds(span).count());
    }
    if (latest.delivered >= round_ends_) {
        round_ends_ = delivered_;
        on_round(latest.underused, now);
    }
    if (phase_ == phase::drain && in_flight_ <= carried_in(trips_.least() + trips_.ack_delay())) {
        enter(phase::cruise);
    }
    set_limits();
}

std::size_t congestion::carried_in(duration span) const noexcept {
    return static_cast<std::size_t>(rate() * seconds(span).count());
}

void congestion::on_round(bool underused, instant now) noexcept {
    if (!underused && ++cycle_rounds_ >= rounds_per_cycle && now > cycle_began_ + shortest_cycle) {
        rates_ = {0, rates_[0]};
        cycle_rounds_ = 0;
        cycle_began_ = now;
    }
    next_ebb_ = std::min(next_ebb_, now + between_ebbs);
    if (now >= next_ebb_) {
        next_ebb_ = now + between_ebbs;
        if (underused || phase_ == phase::start) {
            trips_.renew_least();
        } else {
            enter(phase::ebb);
            return;
        }
    }
    ++phase_rounds_;
    switch (phase_) {
    case phase::start:
        if (rate() >= rate_to_beat_) {
            rate_to_beat_ = rate() * 1.25;
            phase_rounds_ = 0;
        } else if (underused) {
            --phase_rounds_;
        } else if (phase_rounds_ >= 3) {
            enter(phase::drain);
        }
        break;
    case phase::drain:
    case phase::cruise:
        if (phase_rounds_ >= cruising_rounds) {
            enter(phase_ == phase::drain ? phase::cruise : phase::probe);
        }
        break;
    case phase::probe:
        enter(phase::drain);
        break;
    case phase::ebb:
        if (phase_rounds_ >= 2) {
            trips_.renew_least();
            enter(phase::cruise);
        }
        break;
    }
}

void congestion::enter(phase next) noexcept {
    phase_ = next;
    phase_rounds_ = 0;
}

double congestion::gain() const noexcept {
    if (phase_ == phase::start) {
        return 2.77;
    }
    // So close by, the samples show how the threads take turns, and the window is limit enough.
    if (trips_.least() < 1ms) {
        return 2;
    }
    if (phase_ == phase::drain) {
        return 0.75;
    }
    return phase_ == phase::probe ? 1.25 : 1;
}

void congestion::set_limits() noexcept {
    const auto trip = trips_.least() + trips_.ack_delay();
    window_ = least_window + carried_in(phase_ == phase::ebb ? trip / 2 : trip * 2);
    auto basis = std::max(rate(), double{packet_size});
    if (phase_ == phase::start) {
        window_ = std::max(window_, initial_window);
        basis = std::max(basis, initial_window / seconds(trips_.usual()).count());
    }
    pace_ = basis * gain();
}

} // namespace kcp
