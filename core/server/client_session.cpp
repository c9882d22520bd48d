#include "server/client_session.hpp"

#include "io/log.hpp"
#include "server/plugin_session.hpp"

namespace culvert::server {
namespace {

using namespace std::chrono_literals;

/// Short enough that a restarted client has its ports back within five seconds.
constexpr auto probe_patience = 3s;
constexpr auto poll_interval = 20ms;

constexpr std::size_t run_id_bytes = 8;
constexpr std::size_t work_key_bytes = 16;
constexpr std::size_t most_heartbeats_waiting = 16;

session::terms agree_on(const admitted_client& client, const origin& from,
                        const session::setup& tools) {
    session::terms agreed{
        .run_id = client.login.run_id.empty() ? io::random_hex(run_id_bytes) : client.login.run_id,
        .extensions = session::extensions_for(from.multiplexed, tools.configuration().plugins()),
        .secret = client.credentials.secret,
        .proved = client.proved};
    const auto& offered = client.login.extensions;
    std::erase_if(agreed.extensions, [&](const auto& name) {
        return std::ranges::find(offered, name) == offered.end();
    });
    if (agreed.has(wire::extension::work_key)) {
        agreed.work_key = io::random_hex(work_key_bytes);
    }
    return agreed;
}

} // namespace

client_session::client_session(shared_state& shared, const origin& from, stream* carrier,
                               const admitted_client& client)
    : shared_(&shared), carrier_(carrier), card_(std::make_shared<session_card>(session_card{
                                               .home = &io::loop::current(),
                                               .from = from,
                                               .user = client.login.user,
                                               .identity = client.credentials.identity,
                                               .terms = agree_on(client, from, *shared.setup.get()),
                                               .auth = client.auth,
                                               .live = this})),
      client_id_(client.login.client_id),
      pool_count_(
          count_of(std::min(client.login.pool_count,
                            shared.setup.get()->config()["transport"]["maxPoolCount"].integer()))),
      hand_over_(client.login.hand_over), seats_(shared.message_takers, card_) {
    card_->for_plugins = std::make_shared<plugin_session>(card_);
    const auto& login = client.login;
    log::info("[{}] client login info: ip [{}] version [{:.64}] hostname [{:.256}] os [{:.64}] "
              "arch [{:.64}]",
              card_->terms.run_id, to_text(from.peer), login.version, login.hostname, login.os,
              login.arch);
}

client_session::~client_session() {
    card_->live = nullptr;
    if (control_) {
        if (ending_ == CULVERT_FINISH) {
            control_->finish();
        }
        log::info("[{}] client exit success", card_->terms.run_id);
    }
}

io::task<culvert_ending> client_session::run(stream connection) {
    tasks_.spawn(start(std::move(connection)));
    co_await over_.wait();
    co_return ending_.value_or(CULVERT_RESET);
}

io::task<> client_session::start(stream connection) {
    const auto& terms = card_->terms;
    wire::login_resp reply{.version = std::string(wire::protocol_version)};
    try {
        co_await claim_run_id();
        co_await claim_client_id();
        reply.run_id = terms.run_id;
        reply.extensions = terms.extensions;
        reply.work_key = terms.work_key;
        const wire::message accepted = reply;
        co_await session::write_message(connection, accepted);
        connection = shared_->setup.get()
                         ->layer_for(session::role::encryption)
                         .wrap(std::move(connection), terms.secret);
    } catch (const failure& cause) {
        if (connection && reply.run_id.empty()) {
            reply.error = shared_->explain(cause, "register control error");
            reply.try_again = dynamic_cast<const conflict*>(&cause) != nullptr;
            session::send_and_finish(connection, reply);
        }
        end(fmt::format("register control error: {}", cause.what()), CULVERT_FINISH);
        co_return;
    }

    control_.emplace(
        std::move(connection),
        session::control::handlers{
            .on_message = [this](wire::message received) { on_message(std::move(received)); },
            .on_lost = [this](std::string_view reason, culvert_ending how) { end(reason, how); },
        });
    supply_.emplace(*control_, terms,
                    terms.has(wire::extension::server_streams) ? carrier_ : nullptr, pool_count_);
    proxies_.emplace(*shared_, card_, *control_);
    expect_heartbeat();
}

/// Of several logins with one run id, the one that connected last wins, in whatever order they run.
io::task<> client_session::claim_run_id() {
    while (!run_id_claim_) {
        card_ptr holder;
        try {
            run_id_claim_ = shared_->run_ids.take(card_->terms.run_id, card_,
                                                  "a later login has taken this run id");
        } catch (const conflict& found) {
            holder = found.holder;
            if (holder->user != card_->user || holder->identity != card_->identity) {
                if (!hand_over_) {
                    throw session::refused("the run id belongs to another user");
                }
                // A reload has made the client someone else, and it will end its old session
                // itself.
                card_->terms.run_id = io::random_hex(run_id_bytes);
                holder = nullptr;
            } else if (holder->from.serial > card_->from.serial) {
                throw;
            }
        }
        if (holder) {
            co_await visit(holder,
                           hand_over_ ? &client_session::step_aside : &client_session::give_way);
        }
    }
}

io::task<> client_session::claim_client_id() {
    if (client_id_.empty()) {
        co_return;
    }
    const auto& user = card_->user;
    std::function<void()> take = [&] {
        client_id_claim_ = shared_->client_ids.take(
            fmt::format("{}:{}{}", user.size(), user, client_id_), card_,
            fmt::format("client_id [{:.256}] for user [{:.256}] is already online", client_id_,
                        user));
    };
    challenger asking(card_);
    co_await asking.insist(std::move(take));
}

void client_session::on_message(wire::message received) {
    if (auto* heartbeat = std::get_if<wire::ping>(&received)) {
        if (heartbeats_waiting_ < most_heartbeats_waiting) {
            tasks_.spawn(answer(std::move(*heartbeat)));
        }
    } else if (auto* message = std::get_if<wire::foreign>(&received)) {
        seats_.take(std::move(*message));
    } else if (proxies_) {
        proxies_->take(std::move(received));
    }
}

io::task<> client_session::answer(wire::ping heartbeat) {
    ++heartbeats_waiting_;
    const on_exit answered([&] { --heartbeats_waiting_; });
    wire::pong reply;
    try {
        if (card_->auth->covers_heartbeats() && !card_->terms.proved) {
            const claim presented{.purpose = CULVERT_FOR_HEARTBEAT,
                                  .user = card_->user,
                                  .timestamp = heartbeat.timestamp,
                                  .credential = heartbeat.privilege_key};
            const auto checked = co_await card_->auth->check(presented);
            if (checked.identity != card_->identity) {
                throw session::refused("the heartbeat has another identity than its session");
            }
        }
        log::debug("[{}] receive heartbeat", card_->terms.run_id);
        expect_heartbeat();
    } catch (const session::undecided& cause) {
        // No error, as that would end the session. Nor does it count as a heartbeat.
        log::warn("[{}] cannot check a ping: {}", card_->terms.run_id, cause.what());
    } catch (const failure& cause) {
        log::warn("[{}] received invalid ping: {}", card_->terms.run_id, cause.what());
        reply.error = shared_->explain(cause, "invalid ping");
    }
    control_->send(reply);
}

void client_session::expect_heartbeat() {
    if (const auto timeout = shared_->setup.get()->heartbeat_timeout()) {
        heartbeat_deadline_.start(*timeout);
    } else {
        heartbeat_deadline_.cancel();
    }
}

void client_session::on_missed_heartbeat() {
    end("heartbeat timeout", CULVERT_RESET);
}

void client_session::accept_work(stream work) {
    ++work_received_;
    if (!supply_ || !supply_->offer(work)) {
        const failure full("work connection pool is full, discarding");
        session::send_and_finish(
            work, wire::start_work_conn{.error = shared_->explain(full, "invalid NewWorkConn")});
    }
}

void client_session::send(const wire::foreign& message) {
    if (control_) {
        control_->send(message);
    }
}

io::task<> client_session::visit(card_ptr target, void (client_session::*errand)(io::ticket)) {
    std::function<void(io::ticket)> on_its_loop = [target, errand](io::ticket waiting) {
        if (target->live != nullptr) {
            (target->live->*errand)(std::move(waiting));
        }
    };
    co_await io::visit(*target->home, std::move(on_its_loop));
}

void client_session::give_way(io::ticket waiting) {
    waiting_for_end_.push_back(std::move(waiting));
    end("replaced by a new login with its run id", CULVERT_RESET);
}

void client_session::step_aside(io::ticket waiting) {
    waiting_for_end_.push_back(std::move(waiting));
    end("the client has logged in anew", CULVERT_FINISH);
}

void client_session::revise(const config::changes& changed, session::aftermath& report) {
    seats_.revise(changed);
    if (proxies_) {
        proxies_->revise(changed, report);
        if (changed.keys.contains("transport.heartbeatTimeout")) {
            expect_heartbeat();
        }
    }
}

void client_session::probe(io::ticket waiting) {
    if (ending_) {
        waiting_for_end_.push_back(std::move(waiting));
    } else if (supply_) { // Otherwise it is logging in this very moment.
        waiting_for_life_.push_back(std::move(waiting));
        if (waiting_for_life_.size() == 1) {
            tasks_.spawn(watch_for_life());
        }
    }
}

io::task<> client_session::watch_for_life() {
    const auto before = signs_of_life();
    if (card_->terms.has(wire::extension::server_ping)) {
        control_->send(wire::ping{});
    } else {
        supply_->request(); // The one message that frpc always answers.
    }
    for (auto waited = 0ms; waited < probe_patience; waited += poll_interval) {
        co_await io::sleep(poll_interval);
        if (!ending_ && signs_of_life() != before) {
            waiting_for_life_.clear();
            co_return;
        }
    }
    end("another client wants what it holds, and it does not answer", CULVERT_RESET);
}

/// Traffic counts too: on a full link, the answer to a probe may be seconds behind it.
std::uint64_t client_session::signs_of_life() const {
    if (carrier_ != nullptr) {
        return carrier_->fact_as<std::uint64_t>(CULVERT_FACT_BYTES_RECEIVED);
    }
    auto signs = control_->messages_received() + work_received_;
    if (proxies_) {
        proxies_->for_each(
            [&](const public_proxy& each) { signs += each.path().counters()->bytes_from_tunnel; });
    }
    return signs;
}

void client_session::drain() {
    // frpc cuts every stream of its carrier when the control ends, so that has to come last.
    const bool must_wait = proxies_ && carrier_ != nullptr && card_->terms.extensions.empty();
    auto in_use = must_wait ? proxies_->in_use() : std::weak_ptr<void>();
    proxies_.reset();
    tasks_.spawn(wait_for_relays(std::move(in_use)));
}

io::task<> client_session::wait_for_relays(std::weak_ptr<void> in_use) {
    while (!in_use.expired()) {
        co_await io::sleep(poll_interval);
    }
    end("the server is shutting down", CULVERT_FINISH);
}

void client_session::end(std::string_view reason, culvert_ending how) {
    if (!ending_) {
        ending_ = how;
        const bool orderly = how == CULVERT_FINISH && control_;
        log::write(orderly ? CULVERT_INFO : CULVERT_WARN,
                   fmt::format("[{}] session ends: {}", card_->terms.run_id, reason));
        over_.set();
    }
}

} // namespace culvert::server
