#include "trust.hpp"

#include <openssl/x509v3.h>

namespace culvert::tls {
namespace {

using openssl::owned;
using openssl::require;

using owned_check = owned<X509_STORE_CTX, X509_STORE_CTX_free>;

/// Whether `issuer` is a CA that signed `leaf`, and is itself trusted for it.
bool vouches_for(X509* issuer, X509* leaf, X509_STORE_CTX* outer) noexcept {
    if (X509_check_ca(issuer) == 0 || X509_verify(leaf, X509_get0_pubkey(issuer)) != 1) {
        return false;
    }
    const owned_check check(X509_STORE_CTX_new());
    if (!check || X509_STORE_CTX_init(check.get(), X509_STORE_CTX_get0_store(outer), issuer,
                                      X509_STORE_CTX_get0_untrusted(outer)) != 1) {
        return false;
    }
    X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_PARTIAL_CHAIN);
    if (X509_verify_cert(check.get()) != 1) {
        return false;
    }
    auto* chain = X509_STORE_CTX_get0_chain(check.get());
    for (int index = 0; index < sk_X509_num(chain); ++index) {
        const owned<NAME_CONSTRAINTS, NAME_CONSTRAINTS_free> limits(static_cast<NAME_CONSTRAINTS*>(
            X509_get_ext_d2i(sk_X509_value(chain, index), NID_name_constraints, nullptr, nullptr)));
        if (limits && NAME_CONSTRAINTS_check(leaf, limits.get()) != X509_V_OK) {
            return false;
        }
    }
    return true;
}

bool any_vouches_for(STACK_OF(X509) * issuers, X509* leaf, X509_STORE_CTX* check) noexcept {
    for (int index = 0; index < sk_X509_num(issuers); ++index) {
        if (vouches_for(sk_X509_value(issuers, index), leaf, check)) {
            return true;
        }
    }
    return false;
}

/// A verify callback. OpenSSL takes a certificate whose subject is its issuer's for self-signed;
/// Go does not, and frp's users have such ones. This accepts it if a trusted CA did sign it.
int accept_namesake_of_ca(int verified, X509_STORE_CTX* check) noexcept {
    if (verified == 1 ||
        X509_STORE_CTX_get_error(check) != X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT) {
        return verified;
    }
    auto* leaf = X509_STORE_CTX_get0_cert(check);
    ERR_set_mark();
    const owned_certificates trusted(X509_STORE_CTX_get1_certs(check, X509_get_issuer_name(leaf)));
    const bool vouched = any_vouches_for(trusted.get(), leaf, check) ||
                         any_vouches_for(X509_STORE_CTX_get0_untrusted(check), leaf, check);
    ERR_pop_to_mark();
    if (vouched) {
        // OpenSSL goes on to check the name, the purpose and the dates.
        X509_STORE_CTX_set_error(check, X509_V_OK);
    }
    return vouched ? 1 : 0;
}

} // namespace

std::string fingerprint_of(const X509* certificate) {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    const bool made =
        X509_digest(certificate, EVP_sha256(), openssl::writable(digest), nullptr) == 1;
    return made ? openssl::hex(digest) : std::string();
}

std::string normalised_fingerprint(std::string_view written) {
    constexpr std::size_t digits = std::size_t{2} * SHA256_DIGEST_LENGTH;
    std::string plain;
    for (const char character : written) {
        if (character != ':') {
            plain += static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
        }
    }
    return plain.substr(plain.size() - std::min(plain.size(), digits));
}

void load_trusted_ca(SSL_CTX* context, value files, std::string_view key) {
    const auto file = files["trustedCaFile"].text();
    require(SSL_CTX_load_verify_file(context, file.c_str()),
            std::string(key) + ".trustedCaFile " + file);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                       accept_namesake_of_ca);
    // As in Go, every certificate in the file is trusted, whether or not it is a root.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

std::string expect_server(SSL_CTX* context, const std::string& name, std::string_view key) {
    auto* expected = SSL_CTX_get0_param(context);
    if (X509_VERIFY_PARAM_set1_ip_asc(expected, name.c_str()) == 1) {
        return {};
    }
    auto host = name.substr(0, name.find_last_not_of('.') + 1);
    require(X509_VERIFY_PARAM_set1_host(expected, host.data(), host.size()),
            std::string(key) + ".serverName");
    return host;
}

int verify_chain(X509_STORE* trusted, STACK_OF(X509) * chain, culvert_side side,
                 const X509_VERIFY_PARAM* expected, X509_STORE_CTX_verify_cb amend) noexcept {
    const on_exit forget([] { ERR_clear_error(); });
    auto* leaf = sk_X509_value(chain, 0);
    const auto* purpose = side == CULVERT_CLIENT ? "ssl_server" : "ssl_client";
    const owned_check check(X509_STORE_CTX_new());
    if (leaf == nullptr || !check || X509_STORE_CTX_init(check.get(), trusted, leaf, chain) != 1 ||
        X509_STORE_CTX_set_default(check.get(), purpose) != 1 ||
        X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(check.get()), expected) != 1) {
        return X509_V_ERR_UNSPECIFIED;
    }
    if (amend != nullptr) {
        X509_STORE_CTX_set_verify_cb(check.get(), amend);
    }
    if (X509_verify_cert(check.get()) == 1) {
        return X509_V_OK;
    }
    const int error = X509_STORE_CTX_get_error(check.get());
    return error != X509_V_OK ? error : X509_V_ERR_UNSPECIFIED;
}

bool system_trusts_server(STACK_OF(X509) * chain, const X509_VERIFY_PARAM* expected) noexcept {
    const owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
    return store && X509_STORE_set_default_paths(store.get()) == 1 &&
           verify_chain(store.get(), chain, CULVERT_CLIENT, expected, nullptr) == X509_V_OK;
}

} // namespace culvert::tls
