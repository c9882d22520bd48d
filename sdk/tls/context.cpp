// What all of one end's connections have in common: versions, ciphers, identity and ALPN.

#include <culvert/tls.hpp>

#include <cstring>

namespace culvert::tls {
namespace {

using openssl::require;

constexpr auto setting_up = "set up TLS";

/// AES-128-GCM is the fastest by far with the CPU's help, and ChaCha20 without it.
const char* cipher_suites() {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("aes")) {
        return "TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384";
    }
#endif
    return "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
}

unsigned size_of(const char* list) {
    return static_cast<unsigned>(std::strlen(list));
}

/// With no name in common the handshake goes on without one.
int select_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offers, unsigned offers_size, void* list) {
    const auto* ours = static_cast<const char*>(list);
    unsigned char* common = nullptr;
    if (SSL_select_next_proto(&common, chosen_size, openssl::bytes(ours), size_of(ours), offers,
                              offers_size) != OPENSSL_NPN_NEGOTIATED) {
        return SSL_TLSEXT_ERR_NOACK;
    }
    *chosen = common;
    return SSL_TLSEXT_ERR_OK;
}

} // namespace

owned_context make_context(culvert_side side) {
    owned_context made(
        require(SSL_CTX_new(side == CULVERT_SERVER ? TLS_server_method() : TLS_client_method()),
                setting_up));
    auto* context = made.get();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    require(SSL_CTX_set_ciphersuites(context, cipher_suites()), setting_up);
    require(SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20"), setting_up);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    // Without this, an encrypted key makes OpenSSL ask for its password on the terminal.
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
    return made;
}

void load_identity(SSL_CTX* context, value files, std::string_view key) {
    const auto chain = files["certFile"].text();
    require(SSL_CTX_use_certificate_chain_file(context, chain.c_str()),
            std::string(key) + ".certFile " + chain);
    const auto secret = files["keyFile"].text();
    const auto reading_secret = std::string(key) + ".keyFile " + secret;
    require(SSL_CTX_use_PrivateKey_file(context, secret.c_str(), SSL_FILETYPE_PEM), reading_secret);
    require(SSL_CTX_check_private_key(context), reading_secret);
}

void use_protocols(SSL_CTX* context, const char* list) {
    // Each of these matters to one side only.
    SSL_CTX_set_alpn_select_cb(context, select_protocol, const_cast<char*>(list));
    require(SSL_CTX_set_alpn_protos(context, openssl::bytes(list), size_of(list)) == 0, setting_up);
}

} // namespace culvert::tls
