// How much the peer may send on one stream ahead of its reader.
//
// The connection's own credit is returned as bytes arrive, so a stalled reader delays no other
// stream. These windows are therefore what bounds memory, and all their growth comes out of one
// budget.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace culvert::quic {

inline constexpr std::uint64_t initial_window = 256 << 10;
inline constexpr std::uint64_t growth_budget = 96 << 20;

class receive_window {
public:
    using clock = std::chrono::steady_clock;

    [[nodiscard]] std::uint64_t growth() const noexcept { return size_ - initial_window; }

    /// The credit to give for `count` bytes that were read. The window follows what the reader
    /// takes in a round trip, and grows by no more than it leaves in `budget` for others.
    [[nodiscard]] std::uint64_t on_read(std::uint64_t count, clock::time_point now,
                                        clock::duration round_trip,
                                        std::uint64_t& budget) noexcept {
        if (now - round_began_ > round_trip) {
            round_began_ = now;
            peak_ -= peak_ / rounds_to_forget;
            read_in_round_ = 0;
        }
        read_in_round_ += count;
        peak_ = std::max(peak_, read_in_round_);

        const auto available = budget + growth();
        const auto wanted =
            std::clamp(headroom * peak_, initial_window, initial_window + (available / 2));
        // Credit cannot be taken back, only held back.
        const auto before = size_;
        size_ = std::max(wanted, before - std::min(before, count));
        budget = available - growth();
        return count + size_ - before;
    }

private:
    /// A sender may double its rate in a round trip, and a lost packet holds the reader for two.
    static constexpr std::uint64_t headroom = 4;
    static constexpr std::uint64_t rounds_to_forget = 8;

    std::uint64_t size_ = initial_window;
    std::uint64_t read_in_round_ = 0;
    std::uint64_t peak_ = 0;
    clock::time_point round_began_;
};

} // namespace culvert::quic
