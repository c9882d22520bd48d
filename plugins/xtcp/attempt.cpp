#include "attempt.hpp"

#include <culvert/frp_keys.hpp>
#include <culvert/log.hpp>
#include <culvert/visitor.hpp>

namespace xtcp {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_patience = 5s;

/// The server gives the owner 10 seconds, and may hold the sender's orders back for one more.
constexpr auto owner_patience = 12s;

constexpr auto handshake_patience = 10s;

constexpr auto no_session = "the client is not logged in";

} // namespace

settings::settings(bool is_owner, culvert::session_ref server, culvert::value definition,
                   std::string name_on_server)
    : own{is_owner, server, definition["secretKey"].text(), culvert::leg_layers(definition)},
      label("[" + definition["name"].text() + "] "), proxy_name(std::move(name_on_server)),
      protocol(definition["protocol"].text()),
      offers_own_addresses(!definition["natTraversal"]["disableAssistedAddrs"].boolean()) {}

void decline(const settings& chosen, const std::string& sid, const std::string& reason) {
    chosen.own.server.send(nat_hole_client::type,
                           encode(nat_hole_client{.transaction_id = new_id(),
                                                  .proxy_name = chosen.proxy_name,
                                                  .sid = sid,
                                                  .error = reason}));
}

attempt::attempt(const settings& chosen, handler on_done)
    : chosen_(&chosen), on_done_(std::move(on_done)), protocol_(chosen.protocol) {
    auto question = signed_request();
    question.pre_check = true;
    if (!ask(std::move(question), answer_patience, &attempt::on_pre_check)) {
        throw culvert::failure(no_session);
    }
}

attempt::attempt(const settings& chosen, const nat_hole_sid& call, handler on_done)
    : chosen_(&chosen), on_done_(std::move(on_done)), sid_(call.sid) {
    discover(call.stun_port);
}

// Questions to the server.

nat_hole_visitor attempt::signed_request() const {
    const auto now = unix_time();
    return {.proxy_name = chosen_->proxy_name,
            .protocol = protocol_,
            .sign_key = culvert::frp_signature(chosen_->own.secret, now),
            .timestamp = now,
            .own = own_};
}

template <class Message>
bool attempt::ask(Message question, milliseconds patience, reply_handler then) {
    question.transaction_id = transaction_id_ = new_id();
    on_reply_ = then;
    watcher_ = chosen_->own.server.watch(culvert::bind<&attempt::on_message>(this));
    expect(patience, "no answer from the server in time");
    return chosen_->own.server.send(Message::type, encode(question));
}

void attempt::on_message(std::uint8_t type, culvert_text body) {
    if (type == CULVERT_LOGGED_IN) {
        fail("the session has ended");
        return;
    }
    // Every attempt hears every reply, so this comes before parsing.
    if (type != nat_hole_resp::type ||
        culvert::view(body).find(transaction_id_) == std::string_view::npos) {
        return;
    }
    if (const auto reply = decode<nat_hole_resp>(culvert::view(body));
        reply && reply->transaction_id == transaction_id_) {
        watcher_.reset();
        deadline_.reset();
        (this->*on_reply_)(*reply);
    }
}

void attempt::report(nat_hole_report what) const {
    what.sid = sid_;
    chosen_->own.server.send(nat_hole_report::type, encode(what));
}

// The steps.

void attempt::on_pre_check(const nat_hole_resp& reply) {
    if (reply.error.empty()) {
        discover(reply.stun_port);
    } else {
        fail(reply.error, true);
    }
}

void attempt::discover(std::uint16_t servers_port) {
    culvert_error error{};
    socket_ = culvert::udp_socket({}, error);
    if (!socket_) {
        give_up_early(error.message);
        return;
    }
    discovery_.emplace(socket_, stun_servers(chosen_->own.server.config(), servers_port),
                       [this](std::vector<address> mapped, const std::string& reason) {
                           on_discovered(std::move(mapped), reason);
                       });
}

void attempt::on_discovered(std::vector<address> mapped, const std::string& error) {
    if (mapped.empty()) {
        give_up_early(error);
        return;
    }
    own_.mapped = std::move(mapped);
    if (chosen_->offers_own_addresses) {
        own_.assisted = own_addresses(socket_.local().port);
    }
    const nat_hole_client offer{.proxy_name = chosen_->proxy_name, .sid = sid_, .own = own_};
    if (!(chosen_->own.is_owner ? ask(offer, answer_patience, &attempt::on_orders)
                                : ask(signed_request(), owner_patience, &attempt::on_orders))) {
        fail(no_session);
    }
}

void attempt::on_orders(const nat_hole_resp& plan) {
    if (!plan.error.empty() || plan.peer.mapped.empty()) {
        // frps checks the key only now.
        fail(plan.error.empty() ? "the server names no address of the peer" : plan.error,
             plan.error.ends_with("auth failed"));
        return;
    }
    sid_ = plan.sid;
    if (chosen_->own.is_owner) {
        protocol_ = plan.protocol == "kcp" ? "kcp" : "quic";
    }
    summary_ = "mode " + std::to_string(plan.given.mode) + ", from " + classify(own_).type() + " " +
               culvert::to_text(own_.mapped.back()) + " to " + classify(plan.peer).type() + " " +
               culvert::to_text(plan.peer.mapped.back());
    culvert::write_log(CULVERT_DEBUG, chosen_->label + "punching: " + summary_);
    puncher::handlers told{.on_done = [this](hole made, const std::string& error) {
        on_punched(std::move(made), error);
    }};
    if (chosen_->own.server.peer_has(extension)) {
        told.on_open = [this] { report({.ready = true}); };
    }
    puncher_.emplace(std::move(socket_), own_, plan, chosen_->own.secret, std::move(told));
}

void attempt::on_punched(hole made, const std::string& error) {
    puncher_.reset();
    if (chosen_->own.is_owner) {
        report({.success = static_cast<bool>(made.socket)});
    }
    if (!made.socket) {
        fail(error + " (" + summary_ + ")");
        return;
    }
    if (!made.peer_is_culvert && protocol_ == "kcp" &&
        (chosen_->own.layers & CULVERT_LEG_ENCRYPTED) == 0) {
        culvert::write_log(
            CULVERT_WARN, chosen_->label + "the direct path to frpc is not encrypted: use quic, or "
                                           "transport.useEncryption at both ends");
    }
    expect(handshake_patience,
           protocol_ + " to " + culvert::to_text(made.peer) + ": the handshake timed out");
    handshake_.emplace(chosen_->own, std::move(made), protocol_,
                       [this](std::unique_ptr<tunnel> built, std::string reason) {
                           std::exchange(on_done_, nullptr)({std::move(built), std::move(reason)});
                       });
}

// Failure.

void attempt::expect(milliseconds patience, std::string complaint) {
    complaint_ = std::move(complaint);
    deadline_.emplace(culvert::bind<&attempt::on_deadline>(this)).start(patience);
}

/// Before there are addresses to offer. The constructor may call it.
void attempt::give_up_early(const std::string& reason) {
    if (chosen_->own.is_owner) {
        decline(*chosen_, sid_, reason);
    }
    expect(0s, reason);
}

void attempt::on_deadline() {
    fail(complaint_);
}

void attempt::fail(std::string error, bool is_refusal) {
    std::exchange(on_done_, nullptr)({.error = std::move(error), .is_refusal = is_refusal});
}

} // namespace xtcp
