#include "io/timer.hpp"

#include "io/loop.hpp"

namespace culvert::io {

std::optional<clock::time_point> timer_queue::earliest() const noexcept {
    return scheduled_.empty() ? std::nullopt : std::optional(scheduled_.begin()->first);
}

void timer_queue::run_deferred() noexcept {
    const auto count = deferred_.size();
    for (std::size_t index = 0; index < count; ++index) {
        if (auto* due = deferred_[index]) {
            due->expire();
        }
    }
    deferred_.erase(deferred_.begin(), deferred_.begin() + static_cast<std::ptrdiff_t>(count));
    deferred_run_ += count;
}

void timer_queue::run_expired() noexcept {
    const auto now = clock::now();
    while (!scheduled_.empty() && scheduled_.begin()->first <= now) {
        scheduled_.begin()->second->expire();
    }
}

void timer::start(clock::duration delay) {
    cancel();
    auto& home = loop::current();
    const auto due = clock::now() + delay;
    place_ = home.timers().scheduled_.emplace(due, this);
    home.wake_by(due);
}

void timer::defer() {
    if (std::holds_alternative<std::size_t>(place_)) {
        return;
    }
    cancel();
    auto& home = loop::current();
    auto& queue = home.timers();
    place_ = queue.deferred_run_ + queue.deferred_.size();
    queue.deferred_.push_back(this);
    home.ensure_turn();
}

void timer::cancel() noexcept {
    if (const auto* position = std::get_if<std::size_t>(&place_)) {
        auto& queue = loop::current().timers();
        queue.deferred_[*position - queue.deferred_run_] = nullptr;
    } else if (const auto* entry = std::get_if<timer_queue::schedule::iterator>(&place_)) {
        loop::current().timers().scheduled_.erase(*entry);
    }
    place_ = {};
}

void timer::expire() noexcept {
    cancel();
    const auto on_expiry = on_expiry_;
    on_expiry();
}

} // namespace culvert::io
