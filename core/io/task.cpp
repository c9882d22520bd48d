#include "io/task.hpp"

#include "io/log.hpp"

namespace culvert::io {

/// A coroutine that starts at once, frees itself at its end, and is listed in its scope between.
struct scope::detached {
    class promise_type : pinned {
    public:
        promise_type(scope& owner, const task<>& /*work*/)
            : list_(&owner.running_),
              place_(list_->insert(list_->end(),
                                   std::coroutine_handle<promise_type>::from_promise(*this))) {}
        ~promise_type() { list_->erase(place_); }

        static detached get_return_object() noexcept { return {}; }
        static std::suspend_never initial_suspend() noexcept { return {}; }
        static std::suspend_never final_suspend() noexcept { return {}; }
        static void return_void() noexcept {}
        static void unhandled_exception() noexcept { std::terminate(); }

    private:
        std::list<std::coroutine_handle<>>* list_;
        std::list<std::coroutine_handle<>>::iterator place_;
    };
};

scope::detached scope::run([[maybe_unused]] scope& owner, task<> work) {
    try {
        co_await std::move(work);
    } catch (const std::exception& thrown) {
        log::error("{}", thrown.what());
    }
}

void scope::spawn(task<> work) {
    run(*this, std::move(work));
}

void scope::cancel() noexcept {
    while (!running_.empty()) {
        const auto newest = running_.back();
        newest.destroy();
    }
}

task<> sleep(clock::duration delay) {
    event over;
    over.set_after(delay);
    co_await over.wait();
}

} // namespace culvert::io
