// How long to wait before trying again.
#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace culvert::client {

/// Each pause is a share of the time spent waiting so far, so a short outage is noticed soon after
/// it ends and a long one costs little. Jitter keeps many clients from returning at once.
class backoff {
public:
    using duration = std::chrono::milliseconds;

    backoff(duration shortest, duration longest, std::uint32_t seed = std::random_device{}())
        : shortest_(shortest), longest_(longest), random_(seed) {}

    [[nodiscard]] duration next() {
        const auto full = std::clamp(waited_ / 4, shortest_, longest_).count();
        const duration pause(std::uniform_int_distribution(full / 2, full)(random_));
        waited_ += pause;
        return pause;
    }

    void reset() noexcept { waited_ = {}; }

private:
    duration shortest_;
    duration longest_;
    duration waited_{};
    std::minstd_rand random_;
};

} // namespace culvert::client
