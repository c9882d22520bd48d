// How fast to send. In the manner of BBR, it goes by the rate at which data arrives and by the
// shortest round trip, and not by loss: that fills a lossy link, and keeps a slow one's queue
// short.
#pragma once

#include "round_trips.hpp"

#include <array>

namespace kcp {

/// How far delivery had come when a segment left. Its ack makes a sample of the rate from that.
struct departure {
    instant at;
    std::uint64_t delivered = 0;
    instant delivered_at;
    instant delivered_left_at; ///< When the segment left that was delivered last.
    bool underused = false;    ///< The sample tells of the sender, and not of the link.
};

class congestion {
public:
    [[nodiscard]] round_trips& trips() noexcept { return trips_; }
    [[nodiscard]] const round_trips& trips() const noexcept { return trips_; }

    /// Bytes per second.
    [[nodiscard]] double rate() const noexcept { return std::max(rates_[0], rates_[1]); }
    [[nodiscard]] std::size_t in_flight() const noexcept { return in_flight_; }

    /// When the next segment may leave: `never` while the window is full.
    [[nodiscard]] instant next_departure() const noexcept {
        return in_flight_ < window_ ? paced_until_ : never;
    }

    /// Whether the link could carry far more than what is in flight and `backlog` bytes.
    [[nodiscard]] bool has_spare_room(std::size_t backlog) const noexcept;

    [[nodiscard]] departure on_sent(std::size_t size, instant now) noexcept;

    /// For bytes that take time on the link, and get no ack.
    void pace(std::size_t size, instant now) noexcept;

    /// The segment has arrived, or is taken for lost.
    void on_left_flight(std::size_t size) noexcept { in_flight_ -= size; }
    void on_delivered(std::size_t size) noexcept { delivered_ += size; }

    /// After a batch of acks, with the segment among them that left last.
    void on_acks(const departure& latest, instant now) noexcept;

    /// There was room, and nothing to send.
    void on_underused() noexcept { underused_until_ = delivered_ + in_flight_ + 1; }

private:
    static constexpr std::size_t initial_window = 16 * packet_size;

    enum class phase : std::uint8_t {
        start,  ///< Doubles the rate until it stops growing.
        drain,  ///< Empties the queue that going faster has made.
        cruise, ///< Keeps to the rate.
        probe,  ///< Goes faster for one round trip.
        ebb,    ///< Half empties the link, to see the round trip with no queue.
    };

    [[nodiscard]] std::size_t carried_in(duration span) const noexcept;
    [[nodiscard]] double gain() const noexcept;
    void on_round(bool underused, instant now) noexcept;
    void enter(phase next) noexcept;
    void set_limits() noexcept;

    round_trips trips_;
    std::size_t in_flight_ = 0;
    std::size_t window_ = initial_window;
    double pace_ = 30.0 * initial_window; ///< Bytes per second.
    instant paced_until_;

    std::uint64_t delivered_ = 0;
    instant delivered_at_;
    instant delivered_left_at_;
    std::uint64_t underused_until_ = 0;

    std::array<double, 2> rates_{}; ///< The highest samples of this cycle and the last.
    instant cycle_began_;
    int cycle_rounds_ = 0;

    phase phase_ = phase::start;
    int phase_rounds_ = 0;
    std::uint64_t round_ends_ = 0; ///< With the ack of a segment that left after so many arrived.
    double rate_to_beat_ = 0;
    instant next_ebb_ = never;
};

} // namespace kcp
