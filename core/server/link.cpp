#include "server/link.hpp"

#include "io/hand_over.hpp"
#include "io/log.hpp"
#include "server/visits.hpp"

#include <culvert/prefixed.hpp>

namespace culvert::server {
namespace {

using namespace std::chrono_literals;

constexpr auto greeting_patience = 10s;

/// Each may buffer a window's worth of bytes for a peer that nobody knows yet.
constexpr std::size_t most_streams_before_login = 16;

/// The first bytes tell whether a connection is secured, and whether it has an envelope outside
/// that or inside.
io::task<stream> unwrap(stream connection, const session::setup& tools,
                        const session::layer& security) {
    auto first = co_await io::first_byte(connection);
    const auto* outer = tools.envelope_for(first);
    if (outer != nullptr) {
        connection = outer->wrap(std::move(connection));
        co_await io::finish_handshake(connection);
        first = co_await io::first_byte(connection);
    }
    if (!security.claims(first)) {
        co_return connection;
    }
    connection = security.wrap(std::move(connection));
    if (outer != nullptr) {
        co_return connection;
    }
    co_await io::finish_handshake(connection);
    std::string opening(1, '\0');
    co_await io::read_exactly(connection, opening);
    const auto* inner = tools.envelope_for(static_cast<std::uint8_t>(opening.front()));
    connection = with_prefix(std::move(opening), std::move(connection));
    co_return inner != nullptr ? inner->wrap(std::move(connection)) : std::move(connection);
}

} // namespace

io::task<> link::run(stream connection, const plugin::provision& transport) {
    from_.peer = connection.peer();
    silence_.start(greeting_patience);
    tasks_.spawn(establish(std::move(connection), transport));
    co_await over_.wait();
    tasks_.cancel();
    session_.reset();
    if (ending_ == CULVERT_FINISH) {
        carrier_.finish();
    }
}

io::task<stream> link::add_layers(stream connection, const plugin::provision& transport) {
    const auto tools = shared_->setup.get();
    if (const auto* security = tools->security_for(transport)) {
        connection = co_await unwrap(std::move(connection), *tools, *security);
    }
    co_await io::finish_handshake(connection);
    from_.forwarded = !same_ip(connection.peer(), from_.peer);
    from_.certificate = connection.fact(CULVERT_FACT_PEER_CERTIFICATE);
    if (connection.fact(CULVERT_FACT_ALPN) == CULVERT_ALPN) {
        from_.binding = connection.fact(CULVERT_FACT_CHANNEL_BINDING);
    }
    if (const auto* multiplexing = tools->multiplexing_for(transport)) {
        connection = multiplexing->wrap(std::move(connection));
    }
    co_return connection;
}

io::task<> link::establish(stream connection, const plugin::provision& transport) {
    try {
        connection = co_await add_layers(std::move(connection), transport);
        from_.multiplexed = connection.is_carrier();
        if (from_.multiplexed) {
            carrier_ = std::move(connection);
            co_await accept_streams();
        } else {
            co_await greet(std::move(connection));
        }
    } catch (const failure& cause) {
        // A session learns of it from its control connection, and says so itself.
        if (session_) {
            co_return;
        }
        complain(cause);
    }
    end(CULVERT_RESET);
}

io::task<> link::accept_streams() {
    for (std::size_t count = 1;; ++count) {
        auto accepted = co_await io::accept(carrier_);
        if (!session_ && !visitor_seen_ && count > most_streams_before_login) {
            throw failure("too many streams before a login");
        }
        tasks_.spawn(greet(std::move(accepted)));
    }
}

io::task<> link::greet(stream connection) {
    try {
        auto first = co_await session::read_message(connection)
                         .within(greeting_patience, "no first message in time");
        if (const auto* offered = std::get_if<wire::new_work_conn>(&first)) {
            co_await pass_work_on(std::move(connection), *offered);
        } else if (const auto* asked = std::get_if<wire::new_visitor_conn>(&first)) {
            co_await receive_visitor(std::move(connection), *asked);
        } else if ((std::holds_alternative<wire::login>(first) ||
                    std::holds_alternative<wire::proof>(first)) &&
                   !std::exchange(login_seen_, true)) {
            co_await log_in(std::move(connection), std::move(first));
        } else {
            throw wire::malformed(fmt::format("a connection may not start with message type '{}'",
                                              wire::type_of(first)));
        }
    } catch (const failure& cause) {
        complain(cause);
    }
}

io::task<> link::log_in(stream connection, wire::message first) {
    try {
        const auto client = co_await admit_client(*shared_, from_, connection, std::move(first));
        silence_.cancel();
        session_.emplace(*shared_, from_, carrier_ ? &carrier_ : nullptr, client);
    } catch (const failure& cause) {
        log::warn("register control error: {} (client {})", cause.what(), to_text(from_.peer));
        end(CULVERT_FINISH);
        co_return;
    }
    const auto how = co_await session_->run(std::move(connection));
    end(how);
}

io::task<> link::pass_work_on(stream connection, wire::new_work_conn offered) {
    try {
        const auto owner = co_await admit_work(*shared_, from_, offered);
        io::hand_over(std::move(connection), *owner->home, [owner](stream work) {
            if (owner->live != nullptr) {
                owner->live->accept_work(std::move(work));
            }
        });
    } catch (const session::refused& cause) {
        session::send_and_finish(
            connection,
            wire::start_work_conn{.error = shared_->explain(cause, "invalid NewWorkConn")});
        throw;
    }
}

io::task<> link::receive_visitor(stream connection, wire::new_visitor_conn asked) {
    try {
        visit admitted{.who = admit_visitor(*shared_, from_, asked), .asked = asked};
        visitor_seen_ = true;
        silence_.cancel();
        admitted.ends = {.source = from_.peer, .destination = connection.local()};
        if (const auto* proxies = session_ ? session_->proxies() : nullptr) {
            admitted.keeps_session = proxies->in_use().lock();
        }
        co_await serve_visit(shared_->setup, connection, std::move(admitted));
    } catch (const failure& cause) {
        if (connection) {
            session::send_and_finish(
                connection, wire::new_visitor_conn_resp{
                                .proxy_name = asked.proxy_name.substr(0, longest_echo),
                                .error = shared_->explain(cause, "register visitor conn error")});
        }
        log::warn("register visitor conn error: {} (visitor {})", cause.what(),
                  to_text(from_.peer));
    }
}

void link::drain() {
    if (session_) {
        session_->drain();
    } else {
        end(visitor_seen_ ? CULVERT_FINISH : CULVERT_RESET);
    }
}

void link::on_silence() {
    log::debug("connection from {}: no login in time", to_text(from_.peer));
    end(CULVERT_RESET);
}

/// Port scanners and health checks come and go without a word, and deserve none.
void link::complain(const failure& cause) const {
    const bool wordless = dynamic_cast<const io::ended_early*>(&cause) != nullptr;
    log::write(wordless ? CULVERT_DEBUG : CULVERT_WARN,
               fmt::format("connection from {}: {}", to_text(from_.peer), cause.what()));
}

void link::end(culvert_ending how) {
    if (!ending_) {
        ending_ = how;
        over_.set();
    }
}

} // namespace culvert::server
