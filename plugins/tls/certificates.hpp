// Certificates: making our own, and judging a peer's.
#pragma once

#include <culvert/openssl.hpp>

#include <openssl/ssl.h>

namespace culvert::tls {

/// Gives a server a self-signed certificate, the same one for as long as the process runs: clients
/// expect it again on their later connections. Throws `failure`.
void use_generated_certificate(SSL_CTX* context);

/// The SHA-256 of a certificate, in lower-case hex.
[[nodiscard]] std::string fingerprint_of(const X509* certificate);

/// The same form from any way that people write one: "SHA256:AB:CD:…".
[[nodiscard]] std::string normalised_fingerprint(std::string_view written);

/// A verify callback. OpenSSL takes a certificate whose subject is its issuer's for self-signed;
/// Go does not, and frp's users have such ones. This accepts it if a trusted CA did sign it.
int accept_namesake_of_ca(int verified, X509_STORE_CTX* check) noexcept;

/// Whether the system's CAs vouch for the server of a finished handshake, under the name that the
/// connection expects. Reads the store from disk, so ask only when nothing else proves the server.
[[nodiscard]] bool system_trusts_server(SSL* connection) noexcept;

} // namespace culvert::tls
