// A listening TCP socket.
#pragma once

#include "io/system.hpp"
#include "io/timer.hpp"

#include <culvert/net.hpp>

namespace culvert::io {

/// While one of these lasts, a listener that is destroyed on this thread leaves its socket open,
/// and a new one for the same address takes it over. Users who arrive in between wait in its
/// backlog, so none is refused. A task must not wait while it has one.
class listener_handover : pinned {
public:
    listener_handover() noexcept;
    ~listener_handover();

private:
    friend class listener;

    /// Empty unless one is kept for `wanted`. Closes those that would be in its way.
    [[nodiscard]] descriptor take(const address& wanted);

    listener_handover* outer_;
    std::multimap<std::uint16_t, std::pair<address, descriptor>> kept_;
};

/// Out of descriptors, it resets new connections rather than leave them waiting.
class listener : pinned {
public:
    /// Throws `failure`. `on_accept` may destroy the listener.
    listener(const tcp_options& options, stream_handler on_accept);
    ~listener();

    /// The port that was bound, which the kernel chooses if `options` had 0.
    [[nodiscard]] std::uint16_t port() const noexcept { return bound_.port; }

    /// For the connections that it accepts from now on.
    void apply(const tcp_options& options);

private:
    void on_events(std::uint32_t events);
    void accept_some();
    bool refuse_one();

    descriptor socket_;
    address bound_{};
    std::shared_ptr<stream_handler> on_accept_;
    timer again_{bind<&listener::accept_some>(this)};
};

} // namespace culvert::io
