// What both ends need in order to ask the provider something.
#pragma once

#include <culvert/http/fetcher.hpp>
#include <culvert/log.hpp>
#include <culvert/value.hpp>

namespace culvert::oidc {

/// `keys` is `auth.oidc`, here and wherever else the name is used. Throws `failure`.
[[nodiscard]] inline http::fetcher fetcher_for(value keys) {
    const bool skip_verify = keys["insecureSkipVerify"].boolean();
    if (skip_verify) {
        write_log(CULVERT_WARN, "auth.oidc.insecureSkipVerify is set, so an impostor of the "
                                "provider can get the client's secret");
    }
    try {
        return http::fetcher({.trusted_ca_file = keys["trustedCaFile"].text(),
                              .skip_verify = skip_verify,
                              .proxy_url = keys["proxyURL"].text()});
    } catch (const failure& cause) {
        throw failure(std::string("auth.oidc: ") + cause.what());
    }
}

/// Throws `failure`.
[[nodiscard]] inline std::string url_at(value keys, const std::string& name) {
    auto url = keys[name].text();
    const auto kind = http::kind_of_url(url);
    if (kind == http::url_kind::invalid) {
        throw failure("auth.oidc." + name + ": expected an http or https URL");
    }
    if (kind == http::url_kind::exposed) {
        write_log(CULVERT_WARN, "auth.oidc." + name +
                                    " is not https, so others can read and forge the provider's "
                                    "answers");
    }
    return url;
}

} // namespace culvert::oidc
