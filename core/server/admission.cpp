#include "server/admission.hpp"

#include "session/control.hpp"

#include <culvert/frp_keys.hpp>
#include <culvert/secret.hpp>

#include <fmt/core.h>

namespace culvert::server {
namespace {

using session::refused;

void check_anonymity(const session::setup& tools, const origin& from) {
    if (tools.auth()->is_anonymous() && (from.forwarded || !is_loopback(from.peer)) &&
        !tools.config()["auth"]["allowAnonymous"].boolean()) {
        throw refused("the server has no credentials, so it admits only loopback clients: set "
                      "auth.token at both ends, "
                      "or auth.allowAnonymous on the server");
    }
}

io::task<admitted_client> admit_by_key(const session::setup& tools, const origin& from,
                                       wire::login login) {
    check_anonymity(tools, from);
    const claim presented{.purpose = CULVERT_FOR_LOGIN,
                          .user = login.user,
                          .timestamp = login.timestamp,
                          .credential = login.privilege_key};
    admitted_client client{.login = std::move(login), .auth = tools.auth()};
    client.credentials = co_await tools.auth()->check(presented);
    co_return client;
}

/// The client proves itself first, so a stranger learns nothing that would help to guess with.
io::task<admitted_client> admit_by_proof(const session::setup& tools, const origin& from,
                                         stream& connection, wire::proof shown) {
    if (from.binding.empty()) {
        throw refused("a proof needs TLS 1.3");
    }
    check_anonymity(tools, from);
    claim bound{.purpose = CULVERT_FOR_CLIENT_PROOF,
                .user = shown.user,
                .binding = from.binding,
                .credential = shown.credential};
    admitted_client client{.proved = true, .auth = tools.auth()};
    client.credentials = co_await tools.auth()->check(bound);

    bound.purpose = CULVERT_FOR_SERVER_PROOF;
    const auto ours = co_await tools.auth()->sign(bound);
    const wire::message reply = wire::proof_resp{.credential = ours.credential};
    co_await session::write_message(connection, reply);

    client.login = co_await session::read_expected<wire::login>(connection);
    if (client.login.user != shown.user) {
        throw refused("the login is for another user than the proof");
    }
    co_return client;
}

/// A run id is in every log line, so it is no credential. `signed_for` is whether a good one came.
bool comes_from(const session_card& owner, const origin& from, std::string_view work_key,
                bool signed_for) {
    if (owner.from.multiplexed || from.multiplexed) {
        return from.serial == owner.from.serial;
    }
    if (from.certificate != owner.from.certificate || from.serial < owner.from.serial) {
        return false;
    }
    if (owner.terms.has(wire::extension::work_key)) {
        return same_secret(work_key, owner.terms.work_key);
    }
    return signed_for ||
           (same_ip(from.peer, owner.from.peer) && from.forwarded == owner.from.forwarded);
}

} // namespace

io::task<admitted_client> admit_client(const shared_state& shared, const origin& from,
                                       stream& connection, wire::message first) {
    const auto tools = shared.setup.get();
    const bool proving = std::holds_alternative<wire::proof>(first);
    const auto turn_down = [&](const failure& cause, bool try_again) {
        const auto error = shared.explain(cause, "register control error");
        if (proving) {
            session::send_and_finish(connection, wire::proof_resp{.error = error});
        } else {
            session::send_and_finish(
                connection, wire::login_resp{.version = std::string(wire::protocol_version),
                                             .error = error,
                                             .try_again = try_again});
        }
    };
    try {
        if (proving) {
            co_return co_await admit_by_proof(*tools, from, connection,
                                              std::get<wire::proof>(first));
        }
        co_return co_await admit_by_key(*tools, from, std::get<wire::login>(first));
    } catch (const refused& cause) {
        turn_down(cause, false);
        throw;
    } catch (const session::undecided& cause) {
        turn_down(cause, true);
        throw;
    }
}

io::task<card_ptr> admit_work(const shared_state& shared, const origin& from,
                              const wire::new_work_conn& offered) {
    auto owner = shared.run_ids.holder_of(offered.run_id);
    if (!owner) {
        throw refused(fmt::format("no client control found for run id [{:.64}]", offered.run_id));
    }
    bool signed_for = false;
    if (!owner->terms.proved && (owner->auth->covers_work() || !offered.privilege_key.empty())) {
        const claim presented{.purpose = CULVERT_FOR_WORK,
                              .user = owner->user,
                              .timestamp = offered.timestamp,
                              .credential = offered.privilege_key};
        try {
            const auto checked = co_await owner->auth->check(presented);
            signed_for = !owner->auth->is_anonymous();
            if (checked.identity != owner->identity) {
                throw refused("the work connection has another identity than its session");
            }
        } catch (const failure&) {
            // As in frp, a key that the server does not ask for cannot do harm.
            signed_for = false;
            if (owner->auth->covers_work()) {
                throw;
            }
        }
    }
    if (!comes_from(*owner, from, offered.work_key, signed_for)) {
        throw refused(
            fmt::format("the work connection does not belong to the session with run id [{:.64}]",
                        offered.run_id));
    }
    co_return owner;
}

admitted_visitor admit_visitor(shared_state& shared, const origin& from,
                               const wire::new_visitor_conn& asked) {
    const auto found = shared.public_routes.find({CULVERT_VISITORS_TABLE, asked.proxy_name});
    if (!found) {
        throw refused(fmt::format("custom listener for [{:.512}] doesn't exist", asked.proxy_name));
    }
    admitted_visitor visitor{found.chosen->proxy, shared.run_ids.holder_of(asked.run_id)};
    if (visitor.session && !comes_from(*visitor.session, from, asked.work_key, false)) {
        visitor.session = nullptr;
    }
    const culvert_signature signature{asked.timestamp, text(asked.sign_key)};
    try {
        check_visitor(*visitor.proxy, visitor.session ? visitor.session->user : "", &signature);
        // It has shown no other credential, and anyone can sign with an empty key.
        if (!visitor.session &&
            value(visitor.proxy->definition.get())["secretKey"].text().empty()) {
            throw refused(
                fmt::format("visitor connection of [{}] needs a secretKey", asked.proxy_name));
        }
    } catch (const refused& cause) {
        throw refused(
            fmt::format("{}{}", cause.what(), visitor.session ? "" : " (it has no session)"));
    }
    return visitor;
}

void check_visitor(const target& proxy, const std::string& user,
                   const culvert_signature* signature) {
    const value keys(proxy.definition.get());
    if (signature != nullptr &&
        !same_secret(view(signature->key),
                     frp_signature(keys["secretKey"].text(), signature->timestamp))) {
        throw refused(fmt::format("visitor connection of [{}] auth failed", proxy.proxy_name));
    }
    const auto allowed = keys["allowUsers"].elements();
    const auto names_user = [&](value each) { return each.text() == user || each.text() == "*"; };
    if (allowed.empty() ? user != proxy.owner->user : std::ranges::none_of(allowed, names_user)) {
        throw refused(fmt::format("visitor connection of [{}] user [{:.256}] not allowed",
                                  proxy.proxy_name, user));
    }
}

} // namespace culvert::server
