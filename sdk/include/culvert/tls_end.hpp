// What `transport.tls` says about one end of the tunnel, for every transport that secures it. Link
// culvert::tls.
#pragma once

#include <culvert/tls.hpp>

namespace culvert::tls {

struct tunnel_end {
    /// Has this end's identity and its checks of the peer, but no ALPN names. A server that was
    /// given no certificate has a generated one, the same for as long as the process runs.
    owned_context context;

    /// Without `marker`.
    stream_options options;
};

/// Reads no files if `config` is empty. Throws `failure`.
[[nodiscard]] tunnel_end set_up_end(culvert_side side, value config);

/// Certificates as DER, the peer's own first, from a handshake that another library has run.
using der_chain = std::span<const std::string_view>;

/// Why `end` refuses a peer that shows `chain`. Empty if it does not.
[[nodiscard]] std::string objection_to(const tunnel_end& end, culvert_side side, der_chain chain);

/// Whether a chain that met no objection proves the peer. May read the system's CAs from disk.
[[nodiscard]] bool proves_peer(const tunnel_end& end, culvert_side side, der_chain chain);

} // namespace culvert::tls
