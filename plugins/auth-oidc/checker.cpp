#include "checker.hpp"

#include <optional>

namespace culvert::oidc {
namespace {

verdict invalid(culvert_purpose purpose, const std::string& reason) {
    std::string place = purpose == CULVERT_FOR_LOGIN ? "login" : "ping";
    if (purpose == CULVERT_FOR_WORK) {
        place = "NewWorkConn";
    }
    return {.refusal = "invalid OIDC token in " + place + ": " + reason};
}

verdict judged(const jwt& token, culvert_purpose purpose, const renewed<key_set>::state& keys) {
    if (keys.last && keys.last->verifies(token)) {
        return {.identity = token.subject};
    }
    if (keys.trouble.empty()) {
        return invalid(purpose, "no key of the provider verifies its signature");
    }
    // The cause is in the log, and no business of a stranger's.
    return {.refusal = "the server cannot get the OIDC provider's keys", .undecided = true};
}

} // namespace

checker::checker(supplier<key_set> supply, expectations expected, key_policy policy)
    : keys_(std::make_shared<renewed<key_set>>(std::move(supply), policy.pace)),
      expected_(std::move(expected)), lifetime_(policy.lifetime) {
    keys_->renew();
}

handle checker::check(const claim& what, const verdict_handler& reply) const {
    if (what.purpose == CULVERT_FOR_CLIENT_PROOF) {
        reply({.refusal = "the server's auth.method is oidc, and the client's is not"});
        return nullptr;
    }
    const auto now = wall_clock::now();
    std::optional<jwt> token;
    try {
        token.emplace(what.credential, expected_, now);
    } catch (const failure& cause) {
        reply(invalid(what.purpose, cause.what()));
        return nullptr;
    }

    const auto known = keys_->current();
    const bool is_old = known.last && std::chrono::abs(now - known.last->obtained()) >= lifetime_;
    // A session that runs never waits for old keys to be confirmed. Nor does a login, once the
    // provider is known to be away.
    const bool confirms = is_old && what.purpose == CULVERT_FOR_LOGIN && known.trouble.empty();
    if (known.last && !confirms && known.last->verifies(*token)) {
        if (is_old) {
            keys_->renew();
        }
        reply({.identity = token->subject});
        return nullptr;
    }
    return keys_->await_renewal([token = std::move(*token), purpose = what.purpose,
                                 reply](const auto& keys) { reply(judged(token, purpose, keys)); });
}

} // namespace culvert::oidc
