// The kernel's side of a UDP socket: opening it with its options, and passing it on in a reload.
#pragma once

#include "io/system.hpp"

#include <culvert/datagram.hpp>

namespace culvert::io {

struct datagram_port {
    descriptor socket;
    address local{};
    address peer{}; ///< Port 0 unless it is connected.
    int family = AF_UNSPEC;
    bool wildcard = false;       ///< Bound to all addresses, so each datagram has its own.
    std::uint32_t dropped = 0;   ///< The kernel's count of overflows, as last seen.
    std::shared_ptr<void> share; ///< With CULVERT_UDP_SHARED: shows that the port is in use here.

    [[nodiscard]] bool connected() const noexcept { return peer.port != 0; }
};

/// Throws `failure`.
[[nodiscard]] datagram_port open_datagram_port(const udp_options& options);

/// Closes the port at the end of this turn, unless some loop opens its address again by then.
void retire_datagram_port(datagram_port port);

} // namespace culvert::io
