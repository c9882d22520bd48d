// Reaching the server.
#pragma once

#include "session/setup.hpp"

namespace culvert::client {

/// The plugin that `transport.protocol` names.
[[nodiscard]] const plugin::provision& transport_of(const session::setup& tools);

/// Dials the transport, and secures the connection if the config says so. Works on any loop.
/// Throws `session::refused` if a certificate is turned down, and else `failure`.
io::task<stream> connect(const session::setup& tools);

/// Throws `session::refused(cause)` if a refused certificate is what cut `connection`.
void throw_if_refused(const stream& connection, const failure& cause);

} // namespace culvert::client
