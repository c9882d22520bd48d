// Timers, and the queue in which a loop keeps them. Starting one makes no system call.
#pragma once

#include <culvert/base.hpp>
#include <culvert/callback.hpp>

#include <chrono>
#include <map>
#include <variant>
#include <vector>

namespace culvert::io {

using clock = std::chrono::steady_clock;

class timer;

class timer_queue {
public:
    [[nodiscard]] bool has_deferred() const noexcept { return !deferred_.empty(); }

    /// How long the loop may sleep; negative if no timer is running.
    [[nodiscard]] std::chrono::milliseconds time_to_next() const noexcept;

    /// What these callbacks defer waits for the next call.
    void run_deferred() noexcept;
    void run_expired() noexcept;

private:
    friend class timer;
    using schedule = std::multimap<clock::time_point, timer*>;

    schedule scheduled_;
    std::vector<timer*> deferred_; ///< Null where one has run or was cancelled.
    std::size_t deferred_run_ = 0; ///< How many were ever removed from its front.
};

/// Belongs to the loop that starts it. Destroying it cancels it, and is fine in its callback.
class timer : pinned {
public:
    explicit timer(callback<> on_expiry) noexcept : on_expiry_(on_expiry) {}
    ~timer() { cancel(); }

    /// Replaces any earlier start.
    void start(clock::duration delay);

    /// Expires at the end of this turn of the loop.
    void defer();

    void cancel() noexcept;

    [[nodiscard]] bool running() const noexcept { return place_.index() != 0; }

private:
    friend class timer_queue;

    void expire() noexcept;

    callback<> on_expiry_;
    std::variant<std::monostate, std::size_t, timer_queue::schedule::iterator> place_;
};

} // namespace culvert::io
