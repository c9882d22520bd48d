#include "self_signed.hpp"
#include "trust.hpp"

#include <culvert/tls_end.hpp>

namespace culvert::tls {
namespace {

constexpr auto end_key = "transport.tls";

/// Empty if one of them is malformed.
owned_certificates parse_chain(der_chain chain) {
    owned_certificates parsed(sk_X509_new_null());
    for (const auto der : chain) {
        const auto* next = openssl::bytes(der);
        auto* certificate = d2i_X509(nullptr, &next, openssl::length(der));
        if (certificate == nullptr || sk_X509_push(parsed.get(), certificate) <= 0) {
            X509_free(certificate);
            ERR_clear_error();
            return {};
        }
    }
    return parsed;
}

bool checks_authority(const tunnel_end& end) {
    return SSL_CTX_get_verify_mode(end.context.get()) != SSL_VERIFY_NONE;
}

} // namespace

tunnel_end set_up_end(culvert_side side, value config) {
    tunnel_end end{.context = make_context(side), .options = {.key = end_key}};
    auto* context = end.context.get();
    const auto settings = config.at_path(end_key);
    if (!settings["certFile"].text().empty()) {
        load_identity(context, settings, end_key);
    } else if (side == CULVERT_SERVER) {
        use_generated_certificate(context);
    }
    if (!settings["trustedCaFile"].text().empty()) {
        load_trusted_ca(context, settings, end_key);
    }
    // As a handshake of OpenSSL's own does, so that `objection_to` refuses weak keys too.
    X509_VERIFY_PARAM_set_auth_level(SSL_CTX_get0_param(context),
                                     SSL_CTX_get_security_level(context));
    if (side == CULVERT_CLIENT && config.present()) {
        end.options.fingerprint = normalised_fingerprint(settings["fingerprint"].text());
        const auto name = settings["serverName"].text();
        end.options.server_name =
            expect_server(context, name.empty() ? config["serverAddr"].text() : name, end_key);
    }
    return end;
}

std::string objection_to(const tunnel_end& end, culvert_side side, der_chain chain) {
    const auto& fingerprint = end.options.fingerprint;
    if (!checks_authority(end) && fingerprint.empty()) {
        return {};
    }
    const auto shown = parse_chain(chain);
    auto* leaf = sk_X509_value(shown.get(), 0);
    if (leaf == nullptr) {
        return "TLS: peer did not return a certificate";
    }
    if (checks_authority(end)) {
        auto* context = end.context.get();
        const int verdict =
            verify_chain(SSL_CTX_get_cert_store(context), shown.get(), side,
                         SSL_CTX_get0_param(context), SSL_CTX_get_verify_callback(context));
        if (verdict != X509_V_OK) {
            return std::string("TLS: certificate verify failed: ") +
                   X509_verify_cert_error_string(verdict);
        }
    }
    return fingerprint.empty() || fingerprint == fingerprint_of(leaf)
               ? std::string()
               : wrong_fingerprint(end.options.key);
}

bool proves_peer(const tunnel_end& end, culvert_side side, der_chain chain) {
    return checks_authority(end) || !end.options.fingerprint.empty() ||
           (side == CULVERT_CLIENT &&
            system_trusts_server(parse_chain(chain).get(), SSL_CTX_get0_param(end.context.get())));
}

} // namespace culvert::tls
