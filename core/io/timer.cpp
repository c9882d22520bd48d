#include "io/timer.hpp"

#include "io/loop.hpp"

namespace culvert::io {

using namespace std::chrono_literals;

std::chrono::milliseconds timer_queue::time_to_next() const noexcept {
    if (has_deferred() || scheduled_.empty()) {
        return has_deferred() ? 0ms : -1ms;
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(scheduled_.begin()->first - clock::now());
    return std::clamp<std::chrono::milliseconds>(left, 0ms, 24h);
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
    place_ = loop::current().timers().scheduled_.emplace(clock::now() + delay, this);
}

void timer::defer() {
    if (std::holds_alternative<std::size_t>(place_)) {
        return;
    }
    cancel();
    auto& queue = loop::current().timers();
    place_ = queue.deferred_run_ + queue.deferred_.size();
    queue.deferred_.push_back(this);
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
