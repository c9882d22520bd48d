// TLS for QUIC. GnuTLS runs the handshake, as OpenSSL 3.0 cannot. The files are read and the peer
// is judged by the code that does so for TCP, so `transport.tls` means the same on both.
#pragma once

#include <culvert/tls_end.hpp>

#include <gnutls/gnutls.h>
#include <ngtcp2/ngtcp2_crypto.h>

namespace culvert::quic {

/// What all handshakes of one end share. Any loop may use it.
class credentials {
public:
    /// Throws `failure`.
    credentials(culvert_side side, tls::tunnel_end end);

    [[nodiscard]] culvert_side side() const noexcept { return side_; }

private:
    friend class tls_session;

    void show_certificate();

    culvert_side side_;
    tls::tunnel_end end_;
    openssl::owned<gnutls_certificate_credentials_st, gnutls_certificate_free_credentials> raw_;
};

class tls_session : pinned {
public:
    /// `shared` must outlive it. Throws `failure`.
    explicit tls_session(const credentials& shared);

    void attach(ngtcp2_conn* engine) noexcept;

    /// Why we refused the peer's certificate, if we did.
    [[nodiscard]] const std::string& objection() const noexcept { return objection_; }

    /// Those of a secured stream, once the handshake is done.
    [[nodiscard]] std::size_t fact(culvert_fact which, std::span<char> into) const;

private:
    static int judge_peer(gnutls_session_t session) noexcept;
    [[nodiscard]] std::vector<std::string_view> peer_chain() const;

    const credentials* shared_;
    openssl::owned<gnutls_session_int, gnutls_deinit> session_;
    ngtcp2_conn* engine_ = nullptr;
    ngtcp2_crypto_conn_ref way_back_{};
    std::string objection_;
};

[[nodiscard]] bool is_about_a_certificate(std::uint8_t alert) noexcept;
[[nodiscard]] std::string describe_alert(std::uint8_t alert);

} // namespace culvert::quic
