#include "signer.hpp"

#include <culvert/log.hpp>

namespace culvert::oidc {
namespace {

/// Whether less than this part of its lifetime has passed. Never, if that is not known.
bool is_within(double part, const std::shared_ptr<const access_token>& token) {
    return token && wall_clock::now() - token->obtained < token->lifetime * part;
}

/// The rest is for the way to the server, and for its clock.
constexpr double usable_part = 0.9;
constexpr double fresh_part = 0.5;

verdict shown(const renewed<access_token>::state& tokens, bool for_login) {
    if (tokens.trouble.empty()) {
        return {.credential = tokens.last->text};
    }
    const auto complaint = "cannot get an OIDC token: " + tokens.trouble;
    // A session goes on with what it has. If the server minds, it will say so.
    if (for_login ? is_within(usable_part, tokens.last) : tokens.last != nullptr) {
        write_log(CULVERT_WARN, complaint + "; using the last one");
        return {.credential = tokens.last->text};
    }
    return {.refusal = complaint, .undecided = !tokens.is_lasting};
}

} // namespace

handle signer::sign(const claim& what, const verdict_handler& reply) const {
    // A login asks for a new token, since the server may have just turned the last one down.
    const bool for_login = what.purpose == CULVERT_FOR_LOGIN;
    const auto last = tokens_->current().last;
    if (for_login || !is_within(usable_part, last)) {
        return tokens_->await_renewal(
            [reply, for_login](const auto& tokens) { reply(shown(tokens, for_login)); });
    }
    if (!is_within(fresh_part, last)) {
        tokens_->renew();
    }
    reply({.credential = last->text});
    return nullptr;
}

} // namespace culvert::oidc
