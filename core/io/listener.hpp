// A listening TCP socket.
#pragma once

#include "io/system.hpp"
#include "io/timer.hpp"

#include <culvert/net.hpp>

namespace culvert::io {

/// Out of descriptors, it resets new connections rather than leave them waiting.
class listener : pinned {
public:
    /// Throws `failure`. `on_accept` may destroy the listener.
    listener(const tcp_options& options, stream_handler on_accept);
    ~listener();

    /// The port that was bound, which the kernel chooses if `options` had 0.
    [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

private:
    void on_events(std::uint32_t events);
    void accept_some();
    bool refuse_one();

    descriptor socket_;
    std::uint16_t port_ = 0;
    std::shared_ptr<stream_handler> on_accept_;
    timer again_{bind<&listener::accept_some>(this)};
};

} // namespace culvert::io
