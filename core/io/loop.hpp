// One thread's event loop.
//
// Asio's io_context does the waiting: for posted jobs, for the earliest timer, and for the poller
// that holds the sockets. A turn handles one batch of socket events and then what they deferred,
// which is how the frames of many streams leave in one write.
#pragma once

#include "io/job.hpp"
#include "io/poller.hpp"
#include "io/task.hpp"
#include "io/timer.hpp"

#include <memory>

namespace boost::asio {
class io_context;
}

namespace culvert::io {

class loop : pinned {
public:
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
    [[nodiscard]] boost::asio::io_context& context() noexcept;

    /// For tasks that have no other owner.
    [[nodiscard]] scope& tasks() noexcept { return tasks_; }

private:
    friend class timer;
    struct waiting;

    void ensure_turn();
    void wake_by(clock::time_point due);
    void await_sockets();
    void take_turns();

    poller sockets_;
    timer_queue timers_;
    std::unique_ptr<waiting> waiting_;
    scope tasks_;
    std::optional<clock::time_point> alarm_;
    std::size_t offloaded_ = 0;
    bool turn_coming_ = false;
    bool awaiting_sockets_ = false;
};

} // namespace culvert::io
