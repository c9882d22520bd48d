// One TLS connection over any stream.
#pragma once

#include <culvert/openssl.hpp>
#include <culvert/stream.hpp>

#include <openssl/ssl.h>

namespace culvert::tls {

/// A byte that frp clients may send ahead of the handshake, to tell it from HTTPS.
inline constexpr char frp_marker = 0x17;

using owned_connection = openssl::owned<SSL, SSL_free>;

struct stream_options {
    bool send_marker = false;
    std::string fingerprint; ///< If not empty, the peer's certificate must have it.
};

/// `connection` is set to connect or accept, and to verify what it should.
[[nodiscard]] stream make_stream(stream lower, owned_connection connection,
                                 const stream_options& options);

} // namespace culvert::tls
