// Reaching a server.
#pragma once

#include "io/system.hpp"
#include "session/destination.hpp"

namespace culvert::client {

/// Dials the transport, and finishes the handshakes of the layers below the multiplexer. Works on
/// any loop. Throws `session::refused` if a certificate is turned down, and else `failure`.
io::task<stream> connect(const session::destination& to);

/// Throws `session::refused(cause)` if a refused certificate is what cut `connection`.
void throw_if_refused(const stream& connection, const failure& cause);

/// What `dnsServer` calls for, or null. Throws `failure`.
[[nodiscard]] std::shared_ptr<const io::resolver>
make_resolver(const config::configuration& config);

} // namespace culvert::client
