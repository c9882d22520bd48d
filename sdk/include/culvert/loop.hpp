// Timers and blocking work, on the calling thread's loop.
#pragma once

#include <culvert/abi/loop.h>
#include <culvert/base.hpp>
#include <culvert/callback.hpp>

#include <chrono>

namespace culvert {

using clock = std::chrono::steady_clock;

inline const culvert_loop& host_loop() noexcept {
    return host_table<culvert_loop>(CULVERT_LOOP_ID);
}

/// Expires once for each start. Destroying it cancels it, and is fine inside its callback.
class timer {
public:
    explicit timer(callback<> on_expiry)
        : handle_(host_loop().make_timer(on_expiry.function, on_expiry.context)) {}

    void start(std::chrono::microseconds delay) noexcept {
        host_loop().start_timer(handle_.get(), static_cast<std::uint64_t>(delay.count()));
    }

    /// Expires at the end of this turn of the loop.
    void defer() noexcept { start({}); }

private:
    handle handle_;
};

/// As in abi/loop.h.
[[nodiscard]] inline handle watch_shutdown(callback<> on_shutdown) {
    return handle(host_loop().watch_shutdown(on_shutdown.function, on_shutdown.context));
}

/// Runs `work()` where it may block, then `done(result)` on this loop unless the handle is gone
/// by then. `work` runs in any case, so it must own what it uses. Neither may throw.
template <class Work, class Done>
[[nodiscard]] handle offload(Work work, Done done) {
    struct errand {
        Work work;
        Done done;
        std::weak_ptr<void> wanted;
        std::invoke_result_t<Work&> result{};
        loose_object keeps_plugin{}; // NOLINT(readability-redundant-member-init): left out below.
    };
    auto wanted = std::make_shared<bool>();
    host_loop().offload(
        [](void* context) noexcept {
            auto& running = *static_cast<errand*>(context);
            running.result = running.work();
        },
        [](void* context) noexcept {
            const std::unique_ptr<errand> finished(static_cast<errand*>(context));
            if (!finished->wanted.expired()) {
                finished->done(std::move(finished->result));
            }
        },
        new errand{std::move(work), std::move(done), wanted});
    return box<std::shared_ptr<void>>(std::move(wanted));
}

} // namespace culvert
