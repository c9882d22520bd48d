// Judging a peer's certificate.
#pragma once

#include <culvert/tls.hpp>

namespace culvert::tls {

inline void free_certificates(STACK_OF(X509) * certificates) noexcept {
    sk_X509_pop_free(certificates, X509_free);
}

using owned_certificates = openssl::owned<STACK_OF(X509), free_certificates>;

/// Judges the peer of `side` as a handshake does. `chain` starts with the peer's own certificate.
/// Returns an X509_V_ code.
[[nodiscard]] int verify_chain(X509_STORE* trusted, STACK_OF(X509) * chain, culvert_side side,
                               const X509_VERIFY_PARAM* expected,
                               X509_STORE_CTX_verify_cb amend) noexcept;

/// Whether the system's CAs vouch for a server under the expected name. Reads the store from disk,
/// so ask only when nothing else proves the server.
[[nodiscard]] bool system_trusts_server(STACK_OF(X509) * chain,
                                        const X509_VERIFY_PARAM* expected) noexcept;

[[nodiscard]] inline std::string wrong_fingerprint(std::string_view key) {
    return "the server's certificate does not have the fingerprint in " + std::string(key) +
           ".fingerprint";
}

} // namespace culvert::tls
