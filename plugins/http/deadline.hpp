// A time limit that is moved or lifted with every request, and seldom reached.
//
// The host's timer is started only when it would otherwise fire too late. When it fires too early,
// it is started again for the rest.
#pragma once

#include <culvert/loop.hpp>

namespace culvert::http {

class deadline : pinned {
public:
    /// `on_expiry` may destroy this.
    explicit deadline(callback<> on_expiry) : on_expiry_(on_expiry) {}

    [[nodiscard]] bool is_set() const noexcept { return due_ != never; }
    void clear() noexcept { due_ = never; }

    void set(clock::duration delay) noexcept {
        due_ = clock::now() + delay;
        if (due_ < alarm_) {
            wake_in(delay);
        }
    }

private:
    static constexpr auto never = clock::time_point::max();

    void wake_in(clock::duration delay) noexcept {
        alarm_ = due_;
        timer_.start(std::chrono::ceil<std::chrono::microseconds>(delay));
    }

    void on_alarm() {
        alarm_ = never;
        if (!is_set()) {
            return;
        }
        if (const auto now = clock::now(); now < due_) {
            wake_in(due_ - now);
            return;
        }
        clear();
        const auto on_expiry = on_expiry_;
        on_expiry();
    }

    callback<> on_expiry_;
    clock::time_point due_ = never;
    clock::time_point alarm_ = never;
    timer timer_{bind<&deadline::on_alarm>(this)};
};

} // namespace culvert::http
