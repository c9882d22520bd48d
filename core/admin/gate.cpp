#include "admin/gate.hpp"

#include "plugin/letter_case.hpp"

#include <culvert/openssl.hpp>
#include <culvert/secret.hpp>

#include <openssl/evp.h>

namespace culvert::admin {
namespace {

std::string in_lower_case(std::string_view text) {
    return plugin::lower_case(std::string(text));
}

/// Whether a browser made the request for another site's page. It would add a saved password.
bool is_cross_site(const request& asked) {
    const auto site = asked.header("sec-fetch-site");
    if (!site.empty() && site != "same-origin" && site != "none") {
        return true;
    }
    // Either scheme, because TLS may end at a reverse proxy.
    const auto origin = in_lower_case(asked.header("origin"));
    const auto host = in_lower_case(asked.header("host"));
    return !origin.empty() && origin != "http://" + host && origin != "https://" + host;
}

bool is_forwarded(const request& asked) {
    return std::ranges::any_of(asked.headers, [](const auto& header) {
        const auto& name = header.first;
        return name == "forwarded" || name == "x-real-ip" || name.starts_with("x-forwarded-");
    });
}

std::string without_port(std::string_view authority) {
    return in_lower_case(authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                                    : authority.substr(0, authority.rfind(':')));
}

/// Anyone can point a name of theirs at 127.0.0.1, and their pages then count as our own site.
bool has_foreign_host(const request& asked, const std::string& own_host) {
    const auto host = without_port(asked.header("host"));
    const auto literal = parse_ip(host, 0);
    return !host.empty() && host != "localhost" && host != in_lower_case(own_host) &&
           !(literal && is_loopback(*literal));
}

std::string base64(std::string_view plain) {
    std::string encoded(((plain.size() + 2) / 3 * 4) + 1, '\0');
    EVP_EncodeBlock(openssl::writable(encoded), openssl::bytes(plain), openssl::length(plain));
    encoded.pop_back();
    return encoded;
}

bool has_credentials(const request& asked, const std::string& expected) {
    constexpr std::string_view scheme = "basic ";
    const auto given = asked.header("authorization");
    return plugin::same_but_for_case(given.substr(0, scheme.size()), scheme) &&
           same_secret(given.substr(scheme.size()), base64(expected));
}

} // namespace

std::optional<response> gate::refusal(const request& asked, const address& peer) const {
    if (is_cross_site(asked)) {
        return response::error(403, "cross-site requests are refused");
    }
    if (password.empty() && (!is_loopback(peer) || is_forwarded(asked))) {
        return response::error(403, "without webServer.password, only loopback is answered");
    }
    if (password.empty() && has_foreign_host(asked, own_host)) {
        return response::error(403, "without webServer.password, the Host must be a local one");
    }
    if ((user.empty() && password.empty()) || has_credentials(asked, user + ':' + password)) {
        return std::nullopt;
    }
    auto challenge = response::text(401, "Unauthorized\n");
    challenge.headers.emplace_back("WWW-Authenticate", R"(Basic realm="Restricted")");
    return challenge;
}

} // namespace culvert::admin
