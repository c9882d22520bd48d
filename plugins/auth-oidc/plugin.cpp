// The `oidc` auth method. A client gets a token from an OpenID Connect provider and shows it, and
// the server checks it with the provider's public keys. Its subject is the session's identity.
//
//     client: grant or source -> signer ──▶ server: jwt -> checker <- keys <- discovery

#include "checker.hpp"
#include "discovery.hpp"
#include "grant.hpp"
#include "signer.hpp"

#include <culvert/log.hpp>

#include <optional>

namespace culvert::oidc {
namespace {

expectations expectations_in(value keys) {
    if (!keys["audience"].present()) {
        write_log(CULVERT_WARN, "auth.oidc.audience is not set, so a token that the provider has "
                                "issued for any other service is admitted too");
    }
    return {.issuer = keys["skipIssuerCheck"].boolean() ? "" : keys["issuer"].text(),
            .audience = keys["audience"].text(),
            .checks_times = !keys["skipExpiryCheck"].boolean()};
}

class oidc_method {
public:
    oidc_method(culvert_side side, value config) : secret_(config["auth"]["token"].text()) {
        const auto keys = config["auth"]["oidc"];
        if (side == CULVERT_SERVER) {
            checker_.emplace(discovered_keys(keys), expectations_in(keys));
        } else if (const auto source = keys["tokenSource"]; source.present()) {
            signer_.emplace(tokens_from_source(source));
        } else {
            signer_.emplace(granted_tokens(keys));
        }
    }

    /// It proves nothing of the server. So the host asks a client only to sign, and a server only
    /// to check.
    [[nodiscard]] static std::uint32_t traits() noexcept { return 0; }

    [[nodiscard]] handle sign(const claim& what, const verdict_handler& reply) const {
        return signer_.value().sign(what, with_secret(reply));
    }

    [[nodiscard]] handle check(const claim& what, const verdict_handler& reply) const {
        return checker_.value().check(what, with_secret(reply));
    }

private:
    [[nodiscard]] verdict_handler with_secret(const verdict_handler& reply) const {
        return [reply, secret = secret_](verdict given) {
            given.secret = secret;
            reply(given);
        };
    }

    std::string secret_; ///< As in frp, `auth.token` keys the ciphers under this method too.
    std::optional<signer> signer_;
    std::optional<checker> checker_;
};

} // namespace
} // namespace culvert::oidc

CULVERT_PLUGIN(culvert::auth_method<culvert::oidc::oidc_method>("oidc"))
