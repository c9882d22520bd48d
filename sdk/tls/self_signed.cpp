#include "self_signed.hpp"

#include <culvert/abi/seed.h>

namespace culvert::tls {

void use_generated_certificate(SSL_CTX* context) {
    using openssl::owned;
    using openssl::require;
    constexpr auto doing = "generate a certificate";
    const auto seed = view(host_table<culvert_seeds>(CULVERT_SEEDS_ID).seed(text("tls key")));
    const owned<EVP_PKEY, EVP_PKEY_free> key(require(
        EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, openssl::bytes(seed), seed.size()),
        doing));
    const owned<X509, X509_free> owner(require(X509_new(), doing));
    auto* certificate = owner.get();
    auto* name = X509_get_subject_name(certificate);
    require(X509_set_version(certificate, X509_VERSION_3), doing);
    require(ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1), doing);
    require(X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_ASC,
                                       openssl::bytes("localhost"), -1, -1, 0),
            doing);
    require(X509_set_issuer_name(certificate, name), doing);
    require(ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z"), doing);
    require(ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z"), doing);
    require(X509_set_pubkey(certificate, key.get()), doing);
    require(X509_sign(certificate, key.get(), nullptr), doing);
    require(SSL_CTX_use_cert_and_key(context, certificate, key.get(), nullptr, 1), doing);
}

} // namespace culvert::tls
