// Bandwidth limits: one bucket per proxy, shared by all of its streams and both directions.
#pragma once

#include "io/timer.hpp"

#include <culvert/stream.hpp>

#include <mutex>

namespace culvert::io {

/// A token bucket one second deep. Takers queue up in the order they came. Any thread may use it.
class token_bucket {
public:
    explicit token_bucket(std::uint64_t bytes_per_second) noexcept : rate_(bytes_per_second) {}

    /// How much to take at a time: small enough that streams take turns smoothly.
    [[nodiscard]] std::size_t share() const noexcept;

    /// Books `bytes`, and returns when they may be sent.
    [[nodiscard]] clock::time_point take(std::size_t bytes, clock::time_point now);

    /// Returns what was booked and not used.
    void refund(std::size_t bytes);

private:
    [[nodiscard]] clock::duration cost(std::size_t bytes) const noexcept;

    std::uint64_t rate_;
    std::mutex lock_;
    clock::time_point paid_at_ = clock::time_point::min();
};

[[nodiscard]] stream throttle(stream lower, std::shared_ptr<token_bucket> bucket);

} // namespace culvert::io
