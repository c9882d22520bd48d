// Something that comes from outside and goes out of date: the provider's keys, or a token.
//
// All loops share it. One attempt to renew it runs at a time, however many wait for it, and a
// failed one leaves the last value in place.
#pragma once

#include <culvert/loop.hpp>
#include <culvert/threads.hpp>

#include <functional>

namespace culvert::oidc {

/// What a supplier ends with: a value, or why there is none.
template <class T>
struct supplied {
    std::shared_ptr<const T> fresh;
    std::string trouble;
    bool is_lasting = false; ///< Another attempt would end the same way.
};

template <class T>
using supply_handler = std::function<void(supplied<T>)>;

/// Calls its handler once, later and on the same loop. It is not called again before that.
template <class T>
using supplier = std::function<void(supply_handler<T>)>;

struct pacing {
    /// From the end of an attempt to the start of the next.
    std::chrono::milliseconds after_success;
    std::chrono::milliseconds after_failure;

    /// Of one who waits. Less than the 10 s that either end allows for a login.
    std::chrono::milliseconds patience = std::chrono::seconds(8);
    std::size_t most_waiting = 1024;
};

template <class T>
class renewed : public std::enable_shared_from_this<renewed<T>> {
public:
    struct state {
        std::shared_ptr<const T> last; ///< Null until an attempt has succeeded.
        std::string trouble;           ///< Empty unless the last attempt, or the wait, failed.
        bool is_lasting = false;
    };
    using handler = std::function<void(const state&)>;

    renewed(supplier<T> supply, pacing pace) : supply_(std::move(supply)), pace_(pace) {}

    [[nodiscard]] state current() const {
        const std::scoped_lock guard(lock_);
        return state_;
    }

    /// Starts an attempt that nobody waits for, unless one is running or it is too early.
    void renew() {
        std::unique_lock guard(lock_);
        if (clock::now() >= earliest_) {
            begin(std::move(guard));
        }
    }

    /// Calls `then` on this loop when the running or the next attempt has ended, or patience has.
    /// If too many wait already, it calls `then` before it returns.
    [[nodiscard]] handle await_renewal(handler then) {
        std::unique_lock guard(lock_);
        if (waiting_.size() >= pace_.most_waiting) {
            std::erase_if(waiting_, [](const auto& each) { return each.second.expired(); });
        }
        if (waiting_.size() >= pace_.most_waiting) {
            guard.unlock();
            then({.last = current().last, .trouble = "too many wait for it"});
            return nullptr;
        }
        auto made = std::make_shared<waiter>(this->shared_from_this(), std::move(then));
        waiting_.emplace_back(host_threads().current(), made);
        return box<std::shared_ptr<waiter>>(std::move(made));
    }

private:
    /// Lives on its caller's loop, and has the timers: the shared object has no loop of its own.
    class waiter : pinned {
    public:
        /// Under the owner's lock.
        waiter(std::shared_ptr<renewed> owner, handler then)
            : owner_(std::move(owner)), then_(std::move(then)), attempts_(owner_->attempts_) {
            const auto pause = std::max(owner_->earliest_ - clock::now(), clock::duration());
            turn_.start(std::chrono::ceil<std::chrono::microseconds>(pause));
            deadline_.start(owner_->pace_.patience);
        }

        /// May destroy this.
        void answer(const state& outcome) {
            if (const auto then = std::exchange(then_, nullptr)) {
                then(outcome);
            }
        }

    private:
        void on_turn() {
            if (std::unique_lock guard(owner_->lock_); owner_->attempts_ == attempts_) {
                owner_->begin(std::move(guard));
            }
        }

        void on_deadline() {
            answer({.last = owner_->current().last, .trouble = "no answer in time"});
        }

        std::shared_ptr<renewed> owner_;
        handler then_;
        std::uint64_t attempts_;
        timer turn_{bind<&waiter::on_turn>(this)};
        timer deadline_{bind<&waiter::on_deadline>(this)};
    };

    void begin(std::unique_lock<std::mutex> guard) {
        if (!std::exchange(is_running_, true)) {
            guard.unlock();
            supply_([weak = this->weak_from_this()](supplied<T> outcome) {
                if (const auto self = weak.lock()) {
                    self->finish(std::move(outcome));
                }
            });
        }
    }

    void finish(supplied<T> outcome) {
        const std::scoped_lock guard(lock_);
        earliest_ = clock::now() + (outcome.fresh ? pace_.after_success : pace_.after_failure);
        state_ = {outcome.fresh ? outcome.fresh : state_.last, std::move(outcome.trouble),
                  outcome.is_lasting};
        is_running_ = false;
        ++attempts_;
        for (const auto& [home, weak] : std::exchange(waiting_, {})) {
            post(home, [waiting = weak, reached = state_] {
                if (const auto alive = waiting.lock()) {
                    alive->answer(reached);
                }
            });
        }
    }

    supplier<T> supply_;
    pacing pace_;

    mutable std::mutex lock_;
    state state_;
    bool is_running_ = false;
    std::uint64_t attempts_ = 0; ///< Those that have ended.
    clock::time_point earliest_;
    std::vector<std::pair<culvert_thread*, std::weak_ptr<waiter>>> waiting_;
};

} // namespace culvert::oidc
