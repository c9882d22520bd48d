// Tells a long link that loses packets by itself from one whose queue has overflowed. The first
// loses some in every round trip, with no queue to show for it.
#pragma once

#include <chrono>
#include <cstddef>

namespace culvert::quic {

class loss_gauge {
public:
    using clock = std::chrono::steady_clock;

    [[nodiscard]] bool is_lossy(clock::time_point now) const noexcept { return now < lossy_until_; }

    /// ngtcp2 counts no losses. They show as packets that hold far more than their `fresh` bytes.
    void on_packet(std::size_t size, std::size_t fresh) noexcept {
        sent_ += size;
        repeated_ += size > fresh + most_framing ? size - fresh : 0;
    }

    void on_round_trips(clock::duration least, clock::duration usual,
                        clock::time_point now) noexcept {
        if (sent_ < smallest_sample || now < sample_began_ + least) {
            return;
        }
        const bool loses = repeated_ * 100 >= sent_ && least >= long_trip && usual < least * 5 / 4;
        in_a_row_ = loses ? in_a_row_ + 1 : 0;
        if (in_a_row_ >= convincing) {
            lossy_until_ = now + memory;
        }
        sent_ = repeated_ = 0;
        sample_began_ = now;
    }

private:
    static constexpr std::size_t most_framing = 256;
    static constexpr std::size_t smallest_sample = 256 << 10;
    static constexpr int convincing = 3;

    /// On a shorter one, BBR soon makes up for a loss.
    static constexpr std::chrono::milliseconds long_trip{20};

    /// Parity hides the losses that it repairs.
    static constexpr std::chrono::seconds memory{30};

    std::size_t sent_ = 0;
    std::size_t repeated_ = 0;
    int in_a_row_ = 0;
    clock::time_point sample_began_;
    clock::time_point lossy_until_;
};

} // namespace culvert::quic
