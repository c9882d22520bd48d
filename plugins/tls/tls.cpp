// The security layer: TLS 1.2 and 1.3, set up from `transport.tls`.

#include "certificates.hpp"
#include "tls_stream.hpp"

#include <culvert/layer.hpp>
#include <culvert/log.hpp>

namespace culvert::tls {
namespace {

using openssl::require;

constexpr std::string_view alpn_name = CULVERT_ALPN;

/// The name behind its length, as ALPN lists have it.
std::string alpn_list() {
    return static_cast<char>(alpn_name.size()) + std::string(alpn_name);
}

int select_alpn(SSL* /*connection*/, const unsigned char** chosen, unsigned char* chosen_size,
                const unsigned char* offers, unsigned offers_size, void* /*unused*/) {
    std::string_view left(reinterpret_cast<const char*>(offers), offers_size);
    while (!left.empty()) { // OpenSSL has checked the lengths.
        const auto name = left.substr(1, static_cast<unsigned char>(left.front()));
        if (name == alpn_name) {
            *chosen = openssl::bytes(name);
            *chosen_size = static_cast<unsigned char>(name.size());
            return SSL_TLSEXT_ERR_OK;
        }
        left.remove_prefix(1 + name.size());
    }
    return SSL_TLSEXT_ERR_NOACK;
}

/// AES-128-GCM is the fastest by far with the CPU's help, and ChaCha20 without it.
const char* cipher_suites() {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("aes")) {
        return "TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384";
    }
#endif
    return "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
}

class tls_layer {
public:
    tls_layer(culvert_side side, value config)
        : context_(require(
              SSL_CTX_new(side == CULVERT_SERVER ? TLS_server_method() : TLS_client_method()),
              "set up TLS")),
          is_server_(side == CULVERT_SERVER) {
        const auto settings = config["transport"]["tls"];
        set_protocol();
        load_certificate(settings["certFile"].text(), settings["keyFile"].text());
        load_trusted_ca(settings["trustedCaFile"].text());
        if (is_server_) {
            set_up_server(settings);
        } else {
            set_up_client(settings, config["serverAddr"].text());
        }
    }

    [[nodiscard]] bool claims(std::uint8_t first_byte) const noexcept {
        return forced_ || first_byte == SSL3_RT_HANDSHAKE || first_byte == frp_marker;
    }

    [[nodiscard]] stream wrap(stream lower, std::string_view /*secret*/) const {
        owned_connection connection(require(SSL_new(context_.get()), "start TLS"));
        if (is_server_) {
            SSL_set_accept_state(connection.get());
        } else {
            SSL_set_connect_state(connection.get());
            if (!name_to_send_.empty()) {
                require(SSL_set_tlsext_host_name(connection.get(), name_to_send_.c_str()),
                        "transport.tls.serverName");
            }
        }
        return make_stream(std::move(lower), std::move(connection), options_);
    }

private:
    void set_protocol() {
        auto* context = context_.get();
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
        require(SSL_CTX_set_ciphersuites(context, cipher_suites()), "set up TLS");
        require(SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20"), "set up TLS");
        SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
        SSL_CTX_set_num_tickets(context, 0);
        SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
        // Without this, an encrypted key makes OpenSSL ask for its password on the terminal.
        SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    }

    void load_certificate(const std::string& certificate, const std::string& key) {
        if (!certificate.empty()) {
            require(SSL_CTX_use_certificate_chain_file(context_.get(), certificate.c_str()),
                    "transport.tls.certFile " + certificate);
            require(SSL_CTX_use_PrivateKey_file(context_.get(), key.c_str(), SSL_FILETYPE_PEM),
                    "transport.tls.keyFile " + key);
            require(SSL_CTX_check_private_key(context_.get()), "transport.tls.keyFile " + key);
        } else if (is_server_) {
            use_generated_certificate(context_.get());
        }
    }

    void load_trusted_ca(const std::string& file) {
        if (file.empty()) {
            return;
        }
        require(SSL_CTX_load_verify_file(context_.get(), file.c_str()),
                "transport.tls.trustedCaFile " + file);
        SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                           accept_namesake_of_ca);
        // As in Go, every certificate in the file is trusted, whether or not it is a root.
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context_.get()), X509_V_FLAG_PARTIAL_CHAIN);
    }

    void set_up_server(value settings) {
        forced_ = settings["force"].boolean() || !settings["trustedCaFile"].text().empty();
        SSL_CTX_set_alpn_select_cb(context_.get(), select_alpn, nullptr);
        if (!settings["certFile"].text().empty()) {
            write_log(CULVERT_INFO, "TLS certificate fingerprint " +
                                        fingerprint_of(SSL_CTX_get0_certificate(context_.get())));
        }
    }

    void set_up_client(value settings, const std::string& server_address) {
        options_.send_marker = !settings["disableCustomTLSFirstByte"].boolean();
        options_.fingerprint = normalised_fingerprint(settings["fingerprint"].text());
        const auto offers = alpn_list();
        require(SSL_CTX_set_alpn_protos(context_.get(), openssl::bytes(offers),
                                        static_cast<unsigned>(offers.size())) == 0,
                "set up TLS");

        auto name = settings["serverName"].text();
        name = name.empty() ? server_address : name;
        auto* expected = SSL_CTX_get0_param(context_.get());
        if (X509_VERIFY_PARAM_set1_ip_asc(expected, name.c_str()) != 1) {
            name_to_send_ = name.substr(0, name.find_last_not_of('.') + 1);
            require(
                X509_VERIFY_PARAM_set1_host(expected, name_to_send_.data(), name_to_send_.size()),
                "transport.tls.serverName");
        }
    }

    openssl::owned<SSL_CTX, SSL_CTX_free> context_;
    bool is_server_;
    bool forced_ = false;
    std::string name_to_send_; ///< SNI, which is never an address.
    stream_options options_;
};

} // namespace
} // namespace culvert::tls

CULVERT_PLUGIN(culvert::layer_type<culvert::tls::tls_layer>("tls"))
