// The local service's end of a UDP tunnel. Each user gets a socket of its own, by which the service
// tells users apart and its replies find their way back.
#pragma once

#include <culvert/proxy.hpp>
#include <culvert/udp/codec.hpp>
#include <culvert/udp/limits.hpp>

namespace culvert::udp {

struct local_settings {
    std::string proxy_name;
    std::string host;
    std::uint16_t port = 0;
    bool header_on_every_datagram = false; ///< Else a PROXY header leads only a flow's first.
    limits bounds;

    /// Throws `failure`.
    [[nodiscard]] static local_settings from(value proxy, value config);
};

/// Call it inside `serve`. It goes on by itself until the work connection ends, a reload
/// retires the service, or the client shuts down.
void serve_locally(service host, const local_settings& settings, const codec& format, stream work);

} // namespace culvert::udp
