// The edge-triggered epoll set of one loop. A descriptor is added once and never re-armed, so
// waiting for it costs no system call of its own.
#pragma once

#include "io/system.hpp"

#include <culvert/callback.hpp>

#include <chrono>
#include <cstdint>
#include <vector>

namespace culvert::io {

class poller {
public:
    /// Gets epoll's event bits.
    using handler = callback<std::uint32_t>;

    /// Throws `failure`.
    poller();

    /// False, with `errno` set, if the kernel refuses.
    [[nodiscard]] bool add(int watched, handler on_events, bool for_output = true);

    /// For a descriptor that is about to be closed, which takes it out of the set.
    void forget(int watched) noexcept;

    /// For a descriptor that stays open.
    void remove(int watched) noexcept;

    /// Waits for one batch of events, without end if `patience` is negative, and calls their
    /// handlers.
    void dispatch(std::chrono::milliseconds patience) noexcept;

    /// Tells every handler that its descriptor has failed.
    void fail_all() noexcept;

private:
    struct watch {
        handler on_events;
        std::uint32_t generation = 0; ///< Tells an event for an earlier holder of the number.
    };

    descriptor set_;
    std::vector<watch> watches_; ///< By descriptor.
};

} // namespace culvert::io
