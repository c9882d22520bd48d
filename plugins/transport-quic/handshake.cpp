#include "handshake.hpp"

#include "name_with_port.hpp"
#include "ngtcp2.hpp"

#include <culvert/stream_base.hpp>

#include <ngtcp2/ngtcp2_crypto_gnutls.h>
#include <openssl/pem.h>

namespace culvert::quic {
namespace {

constexpr auto priorities = "%DISABLE_TLS13_COMPAT_MODE:NORMAL:-VERS-ALL:+VERS-TLS1.3:-CIPHER-ALL:"
                            "+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305:-GROUP-ALL:"
                            "+GROUP-X25519:+GROUP-SECP256R1:+GROUP-SECP384R1";

constexpr std::string_view binding_label = "EXPORTER-Channel-Binding";

void require_success(int result, std::string_view doing = "set up QUIC") {
    if (result < 0) {
        throw failure(std::string(doing) + ": " + gnutls_strerror(result));
    }
}

gnutls_datum_t datum(std::string_view bytes) noexcept {
    return {const_cast<std::uint8_t*>(octets(bytes)), static_cast<unsigned>(bytes.size())};
}

gnutls_datum_t contents_of(BIO* memory) noexcept {
    char* data = nullptr;
    const auto size = BIO_ctrl(memory, BIO_CTRL_INFO, 0, static_cast<void*>(&data));
    return datum({data, static_cast<std::size_t>(size)});
}

} // namespace

credentials::credentials(culvert_side side, tls::tunnel_end end)
    : side_(side), end_(std::move(end)) {
    gnutls_certificate_credentials_t made = nullptr;
    require_success(gnutls_certificate_allocate_credentials(&made));
    raw_.reset(made);
    if (SSL_CTX_get0_certificate(end_.context.get()) != nullptr) {
        show_certificate();
    }
}

void credentials::show_certificate() {
    using memory = openssl::owned<BIO, BIO_free>;
    constexpr auto doing = "transport.tls.certFile";
    auto* context = end_.context.get();
    const memory chain(openssl::require(BIO_new(BIO_s_mem()), doing));
    const memory key(openssl::require(BIO_new(BIO_s_secmem()), doing));

    openssl::require(PEM_write_bio_X509(chain.get(), SSL_CTX_get0_certificate(context)), doing);
    STACK_OF(X509)* issuers = nullptr;
    SSL_CTX_get0_chain_certs(context, static_cast<void*>(&issuers));
    for (int index = 0; index < sk_X509_num(issuers); ++index) {
        openssl::require(PEM_write_bio_X509(chain.get(), sk_X509_value(issuers, index)), doing);
    }
    openssl::require(PEM_write_bio_PrivateKey(key.get(), SSL_CTX_get0_privatekey(context), nullptr,
                                              nullptr, 0, nullptr, nullptr),
                     doing);

    const auto chain_pem = contents_of(chain.get());
    const auto key_pem = contents_of(key.get());
    require_success(
        gnutls_certificate_set_x509_key_mem(raw_.get(), &chain_pem, &key_pem, GNUTLS_X509_FMT_PEM),
        doing);
}

tls_session::tls_session(const credentials& shared) : shared_(&shared) {
    const bool is_server = shared.side_ == CULVERT_SERVER;
    const unsigned role = is_server ? GNUTLS_SERVER : GNUTLS_CLIENT | GNUTLS_FORCE_CLIENT_CERT;
    gnutls_session_t session = nullptr;
    require_success(gnutls_init(&session, role | GNUTLS_NO_TICKETS));
    session_.reset(session);
    require_success(gnutls_priority_set_direct(session, priorities, nullptr));
    require_success(gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, shared.raw_.get()));
    require_success(is_server ? ngtcp2_crypto_gnutls_configure_server_session(session)
                              : ngtcp2_crypto_gnutls_configure_client_session(session));

    const std::array protocols{datum(CULVERT_ALPN), datum("frp")};
    require_success(
        gnutls_alpn_set_protocols(session, protocols.data(), protocols.size(),
                                  GNUTLS_ALPN_MANDATORY | GNUTLS_ALPN_SERVER_PRECEDENCE));
    if (const auto& name = shared.end_.options.server_name; !name.empty()) {
        require_success(gnutls_server_name_set(session, GNUTLS_NAME_DNS, name.data(), name.size()),
                        "transport.tls.serverName");
    }
    if (is_server && SSL_CTX_get_verify_mode(shared.end_.context.get()) != SSL_VERIFY_NONE) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
    }
    if (is_server) {
        name_with_port::allow(session);
    }
    gnutls_session_set_verify_function(session, judge_peer);

    way_back_ = {.get_conn =
                     [](ngtcp2_crypto_conn_ref* from) {
                         return static_cast<tls_session*>(from->user_data)->engine_;
                     },
                 .user_data = this};
    gnutls_session_set_ptr(session, &way_back_);
}

void tls_session::attach(ngtcp2_conn* engine) noexcept {
    engine_ = engine;
    ngtcp2_conn_set_tls_native_handle(engine, session_.get());
}

int tls_session::judge_peer(gnutls_session_t session) noexcept {
    const auto* way_back = static_cast<ngtcp2_crypto_conn_ref*>(gnutls_session_get_ptr(session));
    auto& self = *static_cast<tls_session*>(way_back->user_data);
    self.objection_ = tls::objection_to(self.shared_->end_, self.shared_->side_, self.peer_chain());
    return self.objection_.empty() ? 0 : GNUTLS_E_CERTIFICATE_ERROR;
}

std::vector<std::string_view> tls_session::peer_chain() const {
    unsigned count = 0;
    const auto* first = gnutls_certificate_get_peers(session_.get(), &count);
    std::vector<std::string_view> chain;
    for (const auto& each : std::span(first, first != nullptr ? count : 0)) {
        chain.push_back(chars(each.data, each.size));
    }
    return chain;
}

std::size_t tls_session::fact(culvert_fact which, std::span<char> into) const {
    switch (which) {
    case CULVERT_FACT_ALPN: {
        gnutls_datum_t name{};
        gnutls_alpn_get_selected_protocol(session_.get(), &name);
        return answer(into, chars(name.data, name.size));
    }
    case CULVERT_FACT_PEER_CERTIFICATE: {
        const auto chain = peer_chain();
        return chain.empty() ? 0 : answer(into, chain.front());
    }
    case CULVERT_FACT_CHANNEL_BINDING: {
        std::array<char, 32> binding{};
        const int result =
            gnutls_prf_rfc5705(session_.get(), binding_label.size(), binding_label.data(), 0,
                               nullptr, binding.size(), binding.data());
        return result == 0 ? answer_with(into, binding) : 0;
    }
    case CULVERT_FACT_PEER_TRUSTED:
        return tls::proves_peer(shared_->end_, shared_->side_, peer_chain())
                   ? answer_with(into, true)
                   : 0;
    default:
        return 0;
    }
}

bool is_about_a_certificate(std::uint8_t alert) noexcept {
    return alert == GNUTLS_A_BAD_CERTIFICATE || alert == GNUTLS_A_UNSUPPORTED_CERTIFICATE ||
           alert == GNUTLS_A_CERTIFICATE_EXPIRED || alert == GNUTLS_A_UNKNOWN_CA ||
           alert == GNUTLS_A_CERTIFICATE_REQUIRED;
}

std::string describe_alert(std::uint8_t alert) {
    constexpr std::uint8_t last_known = GNUTLS_A_MAX;
    const auto* name = alert <= last_known
                           ? gnutls_alert_get_name(static_cast<gnutls_alert_description_t>(alert))
                           : nullptr;
    return "TLS alert " + std::to_string(alert) + (name != nullptr ? std::string(": ") + name : "");
}

} // namespace culvert::quic
