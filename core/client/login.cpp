#include "client/login.hpp"

#include "client/connector.hpp"
#include "io/await.hpp"
#include "io/log.hpp"
#include "io/race.hpp"
#include "session/control.hpp"

#include <sys/utsname.h>

namespace culvert::client {
namespace {

using namespace std::chrono_literals;
using session::refused;

constexpr auto reply_patience = 10s;

/// How long a server that is silent keeps the next from being tried beside it.
constexpr auto server_head_start = 2s;

/// Under the names that Go has for them, which is what frp's dashboards show.
void describe_machine(wire::login& login) {
    utsname system{};
    ::uname(&system);
    const std::map<std::string_view, std::string> go_names{
        {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"armv7l", "arm"}, {"i686", "386"}};
    const auto known = go_names.find(system.machine);
    login.hostname = system.nodename;
    login.os = "linux";
    login.arch = known != go_names.end() ? known->second : system.machine;
}

wire::login login_from(value config) {
    wire::login login{.version = std::string(wire::protocol_version),
                      .user = config["user"].text(),
                      .timestamp = session::unix_time(),
                      .client_id = config["clientID"].text(),
                      .pool_count = config["transport"]["poolCount"].integer()};
    describe_machine(login);
    for (const auto& key : config["metadatas"].keys()) {
        login.metas[key] = config["metadatas"][key].text();
    }
    return login;
}

/// For a server that cannot prove the token. Tells whether a certificate proves it instead.
bool require_trust(const stream& connection, value config) {
    const bool exempt =
        is_loopback(connection.peer()) || config["transport"]["tls"]["allowUnverified"].boolean();
    if (!exempt && !connection.fact_as<bool>(CULVERT_FACT_PEER_TRUSTED)) {
        throw refused("the server has not proved who it is, so it gets no credentials. Check its "
                      "certificate with "
                      "transport.tls.trustedCaFile or transport.tls.fingerprint, or use a token "
                      "with Culvert and TLS at both ends. "
                      "To log in all the same, set transport.tls.allowUnverified");
    }
    return !exempt;
}

/// Returns the session's secret.
io::task<std::string> exchange_proofs(const session::authenticator& auth, stream& control,
                                      claim bound) {
    bound.purpose = CULVERT_FOR_CLIENT_PROOF;
    auto ours = co_await auth.sign(bound);
    const wire::message shown = wire::proof{.user = bound.user, .credential = ours.credential};
    co_await session::write_message(control, shown);

    const auto theirs = co_await session::read_expected<wire::proof_resp>(control);
    if (!theirs.error.empty()) {
        throw refused(theirs.error);
    }
    bound.purpose = CULVERT_FOR_SERVER_PROOF;
    bound.credential = theirs.credential;
    co_await auth.check(bound);
    co_return std::move(ours.secret);
}

/// `binding` is empty unless proofs are to be exchanged.
io::task<session::terms> negotiate(const session::setup& tools, stream& control, wire::login login,
                                   std::string binding) {
    session::terms agreed{.proved = !binding.empty()};
    const claim about{.purpose = CULVERT_FOR_LOGIN,
                      .user = login.user,
                      .timestamp = login.timestamp,
                      .binding = binding};
    if (agreed.proved) {
        agreed.secret = co_await exchange_proofs(*tools.auth(), control, about);
    } else {
        auto key = co_await tools.auth()->sign(about);
        login.privilege_key = std::move(key.credential);
        agreed.secret = std::move(key.secret);
    }
    const wire::message sent = login;
    co_await session::write_message(control, sent);

    auto reply = co_await session::read_expected<wire::login_resp>(control);
    if (reply.try_again ||
        reply.error.ends_with("is already online")) { // The second is frps's way.
        throw turned_away(reply.error);
    }
    if (!reply.error.empty()) {
        throw refused(reply.error);
    }
    agreed.run_id = std::move(reply.run_id);
    agreed.extensions = std::move(reply.extensions);
    agreed.work_key = std::move(reply.work_key);
    co_return agreed;
}

io::task<logged_in> log_in_on(stream connection, const session::setup& tools,
                              std::size_t destination, predecessor before) {
    const auto& transport = *tools.destinations()[destination]->server.transport;
    const bool can_prove =
        tools.auth()->can_prove() && connection.fact(CULVERT_FACT_ALPN) == CULVERT_ALPN;
    auto binding = can_prove ? connection.fact(CULVERT_FACT_CHANNEL_BINDING) : std::string();

    logged_in made{.destination = destination, .auth = tools.auth()};
    if (!binding.empty() || require_trust(connection, tools.config())) {
        made.certificate = connection.fact(CULVERT_FACT_PEER_CERTIFICATE);
    }
    if (const auto* multiplexing = tools.multiplexing_for(transport)) {
        connection = multiplexing->wrap(std::move(connection));
    }
    if (!connection.is_carrier()) {
        made.control = std::move(connection);
    } else if (made.carrier = std::move(connection);
               made.carrier.open(2 * reply_patience, made.control) <= 0) {
        throw failure(made.carrier.why_cut());
    }

    auto login = login_from(tools.config());
    login.run_id = std::move(before.run_id);
    login.hand_over = before.carries_connections;
    login.extensions =
        session::extensions_for(static_cast<bool>(made.carrier), tools.configuration().plugins());
    try {
        made.terms = co_await negotiate(tools, made.control, std::move(login), std::move(binding))
                         .within(reply_patience, "no answer to the login in time");
    } catch (const failure& cause) {
        // In TLS 1.3, a server turns our certificate down after our side of the handshake is over.
        throw_if_refused(made.carrier ? made.carrier : made.control, cause);
        if (dynamic_cast<const refused*>(&cause) == nullptr &&
            dynamic_cast<const session::undecided*>(&cause) == nullptr &&
            dynamic_cast<const turned_away*>(&cause) == nullptr) {
            throw failure(std::string(cause.what()) +
                          "; do transport.tcpMux and transport.tls match the server's?");
        }
        throw;
    }
    co_return made;
}

/// Puts the server's name into a failure of `attempt`, which stays of its kind.
template <class T>
io::task<T> blaming(std::string server, io::task<T> attempt) {
    try {
        co_return co_await std::move(attempt);
    } catch (const refused& cause) {
        throw refused(server + ": " + cause.what());
    } catch (const turned_away& cause) {
        throw turned_away(server + ": " + cause.what());
    } catch (const failure& cause) {
        throw failure(server + ": " + cause.what());
    }
}

[[noreturn]] void throw_for_all(const io::failure_list& failures) {
    if (io::count_of_kind<refused>(failures) == failures.size()) {
        throw refused(io::reasons_in(failures));
    }
    if (io::count_of_kind<turned_away>(failures) > 0) {
        throw turned_away(io::reasons_in(failures));
    }
    throw failure(io::reasons_in(failures));
}

struct reached {
    stream connection; ///< Empty if no server is left.
    std::size_t destination = 0;
};

/// Races the servers that have not failed yet, and notes those that do.
io::task<reached> reach_any(const session::setup& tools, io::failure_list& failures) {
    std::vector<std::size_t> entered;
    std::vector<io::task<stream>> attempts;
    for (std::size_t index = 0; index < failures.size(); ++index) {
        if (const auto& server = *tools.destinations()[index]; !failures[index]) {
            entered.push_back(index);
            attempts.push_back(blaming(server.name(), connect(server)));
        }
    }
    auto outcome = co_await io::race(std::move(attempts), server_head_start);
    for (std::size_t place = 0; place < entered.size(); ++place) {
        failures[entered[place]] = outcome.failures[place];
    }
    const auto destination = outcome.won ? entered[outcome.winner] : 0;
    co_return reached{std::move(outcome.won), destination};
}

void log_choice(const session::setup& tools, std::size_t chosen, const io::failure_list& failures) {
    for (std::size_t index = 0; index < failures.size(); ++index) {
        if (failures[index]) {
            log::warn("passed over {}", io::reasons_in({failures[index]}));
        } else if (index < chosen) {
            log::warn("passed over {}: no answer so far", tools.destinations()[index]->name());
        }
    }
    log::info("the server in use is {}", tools.destinations()[chosen]->name());
}

/// Only connections race. One login runs at a time, so that no proxy is ever on two servers.
io::task<logged_in> log_in_to_any(const session::setup& tools, predecessor before) {
    io::failure_list failures(tools.destinations().size());
    while (true) {
        auto next = co_await reach_any(tools, failures);
        if (!next.connection) {
            throw_for_all(failures);
        }
        const auto name = tools.destinations()[next.destination]->name();
        try {
            auto made = co_await blaming(
                name, log_in_on(std::move(next.connection), tools, next.destination, before));
            log_choice(tools, next.destination, failures);
            co_return made;
        } catch (const failure&) {
            failures[next.destination] = std::current_exception();
        }
    }
}

} // namespace

io::task<logged_in> log_in(std::shared_ptr<const session::setup> in_force, predecessor before) {
    if (in_force->destinations().size() > 1) {
        co_return co_await log_in_to_any(*in_force, std::move(before));
    }
    auto connection = co_await connect(*in_force->destinations().front());
    co_return co_await log_in_on(std::move(connection), *in_force, 0, std::move(before));
}

} // namespace culvert::client
