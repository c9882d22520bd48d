// TLS over any stream, on OpenSSL. Link culvert::tls.
//
// Set a context up once, then make a stream of it for each connection:
//
//     auto context = tls::make_context(CULVERT_SERVER);
//     tls::load_identity(context.get(), config["mine"], "mine");
//     auto secured = tls::accept(context.get(), std::move(socket));    // then `handshake()`
//
// Whatever sets something up throws `failure`. `key` is the path of the configuration keys that it
// reads, such as "transport.tls", by which its messages name them.
#pragma once

#include <culvert/openssl.hpp>
#include <culvert/stream.hpp>
#include <culvert/value.hpp>

#include <openssl/ssl.h>

namespace culvert::tls {

using owned_context = openssl::owned<SSL_CTX, SSL_CTX_free>;

/// TLS 1.2 and 1.3 with forward secrecy, and no resumption. It checks no peer yet.
[[nodiscard]] owned_context make_context(culvert_side side);

/// Shows the chain in the PEM file `files["certFile"]`, whose key is in `files["keyFile"]`.
void load_identity(SSL_CTX* context, value files, std::string_view key);

/// Demands a certificate signed by one of those in the PEM file `files["trustedCaFile"]`.
void load_trusted_ca(SSL_CTX* context, value files, std::string_view key);

/// Makes a client expect this name or address in the certificate. Returns what to ask for by SNI,
/// which is never an address.
[[nodiscard]] std::string expect_server(SSL_CTX* context, const std::string& name,
                                        std::string_view key);

/// Sets the ALPN names that a client offers, or that a server picks from, best first. `list` has
/// each name behind its length, as in "\x02h2\x08http/1.1", and must outlive the context.
void use_protocols(SSL_CTX* context, const char* list);

/// The SHA-256 of a certificate, in lower-case hex.
[[nodiscard]] std::string fingerprint_of(const X509* certificate);

/// The same form from any way that people write one: "SHA256:AB:CD:…".
[[nodiscard]] std::string normalised_fingerprint(std::string_view written);

/// A byte that frp clients may send ahead of the handshake, to tell it from HTTPS.
inline constexpr char frp_marker = 0x17;

struct stream_options {
    std::string server_name; ///< For a client: from `expect_server`.
    std::string fingerprint; ///< If not empty, the peer's certificate must have it.
    bool marker = false;     ///< A client sends `frp_marker`, and a server allows it.
    const char* key = "tls"; ///< A literal.

    /// How long the peer has to take the last bytes of a stream that was finished. 0 is for ever.
    std::uint32_t linger_s = 0;
};

[[nodiscard]] stream accept(SSL_CTX* context, stream lower, const stream_options& options = {});
[[nodiscard]] stream connect(SSL_CTX* context, stream lower, const stream_options& options);

} // namespace culvert::tls
