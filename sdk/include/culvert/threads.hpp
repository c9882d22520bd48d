// Working on other loops. abi/threads.h describes each call.
#pragma once

#include <culvert/abi/threads.h>
#include <culvert/receiver.hpp>

#include <mutex>

namespace culvert {

inline const culvert_threads& host_threads() noexcept {
    return host_table<culvert_threads>(CULVERT_THREADS_ID);
}

/// Runs `work()` on that loop. It must own what it uses, and may not throw.
template <class Work>
void post(culvert_thread* there, Work work) {
    struct errand {
        Work work;
        loose_object keeps_plugin{}; // NOLINT(readability-redundant-member-init): left out below.
    };
    const auto run = [](void* context) noexcept {
        std::unique_ptr<errand>(static_cast<errand*>(context))->work();
    };
    host_threads().post(there, run, new errand{std::move(work)});
}

inline void send_stream(culvert_thread* there, stream moving, stream_handler on_arrival) {
    struct errand {
        stream_handler handler;
        loose_object keeps_plugin{}; // NOLINT(readability-redundant-member-init): left out below.
    };
    const auto deliver = [](void* context, culvert_stream* raw) noexcept {
        std::unique_ptr<errand>(static_cast<errand*>(context))->handler(stream(raw));
    };
    host_threads().send_stream(there, moving.release(), deliver, new errand{std::move(on_arrival)});
}

/// A listener's `on_accept`, for other loops to share. The listener closes it when it goes.
class acceptor : pinned {
public:
    explicit acceptor(stream_handler on_accept) : on_accept_(std::move(on_accept)) {}

    /// Resets the connection if the listener has gone.
    void accept(stream connection) {
        const std::scoped_lock guard(lock_);
        if (on_accept_) {
            on_accept_(std::move(connection));
        }
    }

    void close() {
        const std::scoped_lock guard(lock_);
        on_accept_ = nullptr;
    }

private:
    std::mutex lock_;
    stream_handler on_accept_;
};

} // namespace culvert
