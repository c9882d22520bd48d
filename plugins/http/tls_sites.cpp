#include "tls_sites.hpp"

#include "settings.hpp"

#include <culvert/log.hpp>
#include <culvert/vhost.hpp>

#include <openssl/x509v3.h>

namespace culvert::http {
namespace {

constexpr auto web_protocols = "\x02h2\x08http/1.1";

/// "*.example.com" for "www.example.com". Empty if there is no such name.
std::string wildcard_for(std::string_view host) {
    const auto dot = host.find('.');
    return dot == 0 || dot == std::string_view::npos ? std::string()
                                                     : std::string("*").append(host.substr(dot));
}

/// Browsers go by these alone, and not by the subject.
std::set<std::string, std::less<>> dns_names_of(const X509* certificate) {
    const openssl::owned<GENERAL_NAMES, GENERAL_NAMES_free> listed(static_cast<GENERAL_NAMES*>(
        X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
    std::set<std::string, std::less<>> names;
    for (int index = 0; index < sk_GENERAL_NAME_num(listed.get()); ++index) {
        const auto* each = sk_GENERAL_NAME_value(listed.get(), index);
        if (each->type == GEN_DNS) {
            names.insert(canonical_host(
                {reinterpret_cast<const char*>(ASN1_STRING_get0_data(each->d.dNSName)),
                 count_of(ASN1_STRING_length(each->d.dNSName))}));
        }
    }
    names.erase("");
    return names;
}

/// A ticket of TLS 1.2 holds its session's keys, which would then be only as secret as the key of
/// all tickets. In TLS 1.3 a resumed session makes new ones.
int give_tickets_since_tls_1_3(SSL* connection, int* /*alert*/, void* /*unused*/) {
    if (SSL_version(connection) < TLS1_3_VERSION) {
        SSL_set_options(connection, SSL_OP_NO_TICKET);
    }
    return SSL_TLSEXT_ERR_OK;
}

} // namespace

tls_site::tls_site(value files, const std::string& key)
    : context_(tls::make_context(CULVERT_SERVER)) {
    auto* context = context_.get();
    tls::load_identity(context, files, key);
    tls::use_protocols(context, web_protocols);
    // Each context seals its tickets with a key of its own, so none resumes on another certificate.
    SSL_CTX_clear_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 2);
    SSL_CTX_set_tlsext_servername_callback(context, give_tickets_since_tls_1_3);

    const auto* certificate = SSL_CTX_get0_certificate(context);
    const auto named = key + ".certFile " + files["certFile"].text();
    names_ = dns_names_of(certificate);
    if (names_.empty()) {
        throw failure(named + ": it has no DNS name among its subject alternative names");
    }
    if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0) {
        write_log(CULVERT_WARN, named + " has expired");
    }
}

bool tls_site::covers(std::string_view host) const {
    return names_.contains(host) || names_.contains(wildcard_for(host));
}

stream tls_site::accept(stream user) const {
    return tls::accept(context_.get(), std::move(user),
                       {.linger_s = std::chrono::seconds(idle_patience).count()});
}

tls_sites::tls_sites(value certificates) {
    std::size_t index = 0;
    for (const auto files : certificates.elements()) {
        const auto site = std::make_shared<const tls_site>(
            files, "vhostTLS.certificates[" + std::to_string(index++) + "]");
        for (const auto& name : site->names()) {
            by_name_.try_emplace(name, site);
        }
    }
}

std::shared_ptr<const tls_site> tls_sites::find(std::string_view host) const {
    auto found = by_name_.find(host);
    if (found == by_name_.end()) {
        found = by_name_.find(wildcard_for(host));
    }
    return found != by_name_.end() ? found->second : nullptr;
}

} // namespace culvert::http
