// The loops of a process: the first on the thread that makes the pool, and the others on threads
// that start when they are first given work.
#pragma once

#include "io/loop.hpp"

#include <deque>
#include <thread>

namespace culvert::io {

/// Only the first loop's thread may call its methods.
class loop_pool : pinned {
public:
    /// 0 is as many as there are cores.
    explicit loop_pool(std::size_t size);
    ~loop_pool();

    [[nodiscard]] loop& first() noexcept { return loops_.front(); }

    /// Each loop in turn.
    [[nodiscard]] loop& next();

    /// For any loop: `next` on the first loop of a pool, and else the current one.
    [[nodiscard]] static loop& next_or_current();

    /// Those that run.
    [[nodiscard]] std::vector<loop*> all();

    /// After the first loop has stopped: stops the others and winds them all down. False if a
    /// blocking call, such as a DNS lookup, is still under way after `patience`.
    bool stop(clock::duration patience);

private:
    std::size_t size_;
    std::size_t turn_ = 0;
    std::deque<loop> loops_;
    std::vector<std::thread> threads_;
};

} // namespace culvert::io
