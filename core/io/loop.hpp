// One thread's event loop.
//
// A turn waits for the poller, handles one batch of socket events and the timers that are due, and
// then runs what they deferred. That is how the frames of many streams leave in one write. Jobs
// from other threads queue in an Asio io_context, and ring a bell in the poller.
#pragma once

#include "io/job.hpp"
#include "io/poller.hpp"
#include "io/task.hpp"
#include "io/timer.hpp"

#include <atomic>
#include <memory>

namespace culvert::io {

class loop : pinned {
public:
    /// Throws `failure`.
    loop();
    ~loop();

    /// The loop of the calling thread, which must have one.
    [[nodiscard]] static loop& current() noexcept;
    [[nodiscard]] bool is_current() const noexcept;
    void make_current() noexcept;

    /// Makes this the current loop, and runs it until `stop`.
    void run();

    /// Any thread may call these two.
    void stop();
    void post(job work);

    /// Runs `work` on a thread that may block, then `done` on this loop.
    void offload(job work, job done);

    /// After `run`: cancels all tasks, cuts all sockets, and runs what is left. False if nothing
    /// was, although offloaded work may still be `busy`.
    bool wind_down();
    [[nodiscard]] bool busy() const noexcept { return offloaded_ > 0; }

    [[nodiscard]] poller& sockets() noexcept { return sockets_; }
    [[nodiscard]] timer_queue& timers() noexcept { return timers_; }

    /// For tasks that have no other owner.
    [[nodiscard]] scope& tasks() noexcept { return tasks_; }

private:
    struct mailbox;

    void turn(bool may_wait);
    void on_bell(std::uint32_t events);

    poller sockets_;
    timer_queue timers_;
    std::unique_ptr<mailbox> mailbox_;
    descriptor bell_;
    std::atomic<bool> bell_rung_ = false;
    scope tasks_;
    std::size_t offloaded_ = 0;
    bool stopping_ = false;
};

} // namespace culvert::io
