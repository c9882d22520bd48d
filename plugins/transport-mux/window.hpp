// How much the peer may send on one stream. Pure logic, which is handed the time.
//
// A window starts small, and doubles while its reader keeps up and it is used up within a few
// round trips. All growth comes out of one budget per connection, which bounds what stalled
// readers can hold.
#pragma once

#include "frame.hpp"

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
        if (reader_keeps_up && now - renewed_at_ < round_trip) {
            // Never all of the budget, so that later streams can grow too.
            const auto growth = std::min({size_, largest_window - size_, budget / 4});
            budget -= growth;
            size_ += growth;
            granted += growth;
        }
        renewed_at_ = now;
        credit_ += granted;
        return granted;
    }

    /// What goes back to the budget when the stream is gone.
    [[nodiscard]] std::uint32_t growth() const noexcept { return size_ - initial_window; }

private:
    std::uint32_t size_ = initial_window;
    std::uint32_t credit_ = initial_window;
    std::uint32_t released_ = 0;
    clock::time_point renewed_at_;
};

} // namespace culvert::mux
