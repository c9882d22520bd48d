// Coroutines for handshakes and other control flow. The data path does not use them.
//
// A task is cancelled by destroying it, which destroys its locals and so releases whatever it was
// waiting on. It must not be running then: to end something from inside, set an `event`. A task
// that can finish without waiting does so, and touches neither the loop nor a timer.
#pragma once

#include "io/timer.hpp"

#include <coroutine>
#include <exception>
#include <list>
#include <optional>

namespace culvert::io {

class timed_out : public failure {
public:
    using failure::failure;
};

template <class T>
struct returned {
    void return_value(T given) { result.emplace(std::move(given)); }
    T take() { return std::move(*result); } // NOLINT(bugprone-unchecked-optional-access)

    std::optional<T> result;
};

template <>
struct returned<void> {
    void return_void() noexcept {}
    void take() noexcept {}
};

/// Starts when it is awaited, and passes exceptions on to the one who awaits it.
template <class T = void>
class [[nodiscard]] task {
public:
    struct promise_type;
    using frame = std::coroutine_handle<promise_type>;

    struct promise_type : returned<T> {
        struct resume_caller : std::suspend_always {
            std::coroutine_handle<> await_suspend(frame self) noexcept {
                return self.promise().caller;
            }
        };

        task get_return_object() noexcept { return task(frame::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        resume_caller final_suspend() noexcept { return {}; }
        void unhandled_exception() noexcept { thrown = std::current_exception(); }

        std::coroutine_handle<> caller = std::noop_coroutine();
        std::exception_ptr thrown;
    };

    class awaiter : pinned {
    public:
        awaiter(frame awaited, std::optional<clock::duration> limit, const char* complaint) noexcept
            : frame_(awaited), limit_(limit), complaint_(complaint) {}
        ~awaiter() {
            if (frame_) {
                frame_.destroy();
            }
        }

        [[nodiscard]] bool await_ready() {
            frame_.resume();
            return frame_.done();
        }

        void await_suspend(std::coroutine_handle<> caller) {
            frame_.promise().caller = caller;
            if (limit_) {
                deadline_.start(*limit_);
            }
        }

        T await_resume() {
            deadline_.cancel();
            if (!frame_) {
                throw timed_out(complaint_);
            }
            if (frame_.promise().thrown) {
                std::rethrow_exception(frame_.promise().thrown);
            }
            return frame_.promise().take();
        }

    private:
        void give_up() {
            const auto caller = frame_.promise().caller;
            std::exchange(frame_, {}).destroy();
            caller.resume();
        }

        frame frame_;
        std::optional<clock::duration> limit_;
        const char* complaint_;
        timer deadline_{bind<&awaiter::give_up>(this)};
    };

    task(const task&) = delete;
    task(task&& other) noexcept
        : frame_(std::exchange(other.frame_, {})), limit_(other.limit_),
          complaint_(other.complaint_) {}
    task& operator=(const task&) = delete;
    task& operator=(task&&) = delete;
    ~task() {
        if (frame_) {
            frame_.destroy();
        }
    }

    /// Cancels the task if it takes longer, and throws `timed_out(complaint)` instead.
    task within(clock::duration limit, const char* complaint) && noexcept {
        limit_ = limit;
        complaint_ = complaint;
        return std::move(*this);
    }

    awaiter operator co_await() && noexcept {
        return {std::exchange(frame_, {}), limit_, complaint_};
    }

private:
    explicit task(frame made) noexcept : frame_(made) {}

    frame frame_;
    std::optional<clock::duration> limit_;
    const char* complaint_ = nullptr;
};

/// Owns tasks that nobody awaits. Destroying it cancels those that have not finished.
class scope : pinned {
public:
    scope() = default;
    ~scope() { cancel(); }

    /// Runs `work` up to its first wait. An exception that it lets out is logged.
    void spawn(task<> work);

    void cancel() noexcept;

    [[nodiscard]] std::size_t size() const noexcept { return running_.size(); }

private:
    struct detached;
    static detached run(scope& owner, task<> work);

    std::list<std::coroutine_handle<>> running_;
};

/// Where a callback leaves a value for one waiting task.
template <class T>
class slot : pinned {
public:
    /// Resumes the task, which may destroy the slot.
    void fill(T given) {
        value_.emplace(std::move(given));
        if (waiter_) {
            std::exchange(waiter_, {}).resume();
        }
    }

    /// Awaiting this takes the value, and leaves the slot ready for another.
    [[nodiscard]] auto take() noexcept { return awaiter(*this); }

private:
    class awaiter : pinned {
    public:
        explicit awaiter(slot& awaited) noexcept : slot_(&awaited) {}
        ~awaiter() { slot_->waiter_ = {}; }

        [[nodiscard]] bool await_ready() const noexcept { return slot_->value_.has_value(); }
        void await_suspend(std::coroutine_handle<> waiter) noexcept { slot_->waiter_ = waiter; }
        T await_resume() {
            return *std::exchange(slot_->value_, std::nullopt); // NOLINT(*-optional-access)
        }

    private:
        slot* slot_;
    };

    std::optional<T> value_;
    std::coroutine_handle<> waiter_;
};

/// Wakes one waiting task from the loop, so the task may safely destroy whoever set the event.
class event : pinned {
public:
    void set() { wake_.defer(); }
    void set_after(clock::duration delay) { wake_.start(delay); }

    task<> wait() { co_await fired_.take(); }

private:
    void fire() { fired_.fill(true); }

    slot<bool> fired_;
    timer wake_{bind<&event::fire>(this)};
};

task<> sleep(clock::duration delay);

} // namespace culvert::io
