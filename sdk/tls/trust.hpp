// Judging a peer's certificate.
#pragma once

#include <culvert/tls.hpp>

namespace culvert::tls {

/// Whether the system's CAs vouch for the server of a finished handshake, under the name that the
/// connection expects. Reads the store from disk, so ask only when nothing else proves the server.
[[nodiscard]] bool system_trusts_server(SSL* connection) noexcept;

} // namespace culvert::tls
