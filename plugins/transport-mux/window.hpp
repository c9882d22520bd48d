// How much the peer may send on one stream. Pure logic, which is handed the time.
//
// A window starts small. While its reader keeps up, it grows to what arrives in four round trips,
// which also covers the link's wait for a lost packet. All growth comes out of one budget per
// connection, which bounds what stalled readers can hold. When that runs low, idle streams are
// asked to give theirs back.
#pragma once

#include "frame.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace culvert::mux {

inline constexpr std::uint32_t largest_window = 16 << 20;
inline constexpr std::uint32_t growth_budget = 32 << 20;

class receive_window {
public:
    using clock = std::chrono::steady_clock;

    /// False if the peer had no credit for `count` bytes.
    [[nodiscard]] bool admit(std::uint32_t count) noexcept {
        const bool allowed = count <= credit_;
        credit_ -= allowed ? count : 0;
        return allowed;
    }

    /// The reader took `count` bytes. True if it is time to return credit.
    [[nodiscard]] bool release(std::size_t count) noexcept {
        released_ += static_cast<std::uint32_t>(count);
        return released_ >= size_ / 4;
    }

    /// The credit to send now. `budget` is what the connection has left for growth.
    [[nodiscard]] std::uint32_t renew(clock::time_point now, clock::duration round_trip,
                                      bool reader_keeps_up, std::uint32_t& budget) noexcept {
        auto granted = std::exchange(released_, 0);
        // The first lap begins with the first renewal, since what came before was not timed.
        used_in_lap_ += lap_began_ <= now ? granted : 0;
        lap_began_ = std::min(lap_began_, now);
        if (used_in_lap_ >= size_) {
            used_in_lap_ = 0;
            const auto lap = now - std::exchange(lap_began_, now);
            if (reader_keeps_up) {
                // Never all of the budget, so that later streams can grow too.
                const auto growth = std::min(size_for(lap, round_trip) - size_, budget / 4);
                budget -= growth;
                size_ += growth;
                granted += growth;
            }
        }
        renewed_at_ = now;
        credit_ += granted;
        return granted;
    }

    /// True once for each time that a grown window has not been renewed since `moment`.
    [[nodiscard]] bool turns_out_idle(clock::time_point moment) noexcept {
        const bool idle = growth() > 0 && renewed_at_ < moment;
        renewed_at_ = idle ? clock::time_point::max() : renewed_at_;
        return idle;
    }

    /// The peer gives up `count` of its credit. False if it has no such credit to spare.
    [[nodiscard]] bool shrink(std::uint32_t count, std::uint32_t& budget) noexcept {
        if (count > growth() || !admit(count)) {
            return false;
        }
        const auto withheld = count > 0 ? std::min(released_, growth() - count) : 0;
        released_ -= withheld;
        size_ -= count + withheld;
        budget += count + withheld;
        return true;
    }

    /// What goes back to the budget when the stream is gone.
    [[nodiscard]] std::uint32_t growth() const noexcept { return size_ - initial_window; }

private:
    /// `lap` is the time in which one window's worth has arrived.
    [[nodiscard]] std::uint32_t size_for(clock::duration lap,
                                         clock::duration round_trip) const noexcept {
        const auto wanted = 4.0 * round_trip / std::max(lap, round_trip) * size_;
        return static_cast<std::uint32_t>(std::clamp<double>(wanted, size_, largest_window));
    }

    std::uint32_t size_ = initial_window;
    std::uint32_t credit_ = initial_window;
    std::uint32_t released_ = 0;
    std::uint32_t used_in_lap_ = 0;
    clock::time_point lap_began_ = clock::time_point::max();
    clock::time_point renewed_at_;
};

} // namespace culvert::mux
