#include "client/connector.hpp"

#include "io/await.hpp"
#include "io/dial.hpp"
#include "io/race.hpp"

#include <culvert/abi/resolver.h>
#include <culvert/abi/transport.h>

namespace culvert::client {
namespace {

class plugin_resolver final : public io::resolver {
public:
    plugin_resolver(const plugin::provision& provided, value config)
        : code_(provided.owner), table_(&provided.table<culvert_resolver>()),
          instance_(checked(table_->create, CULVERT_CLIENT, config.raw())) {}

    [[nodiscard]] io::resolution resolve(const std::string& host,
                                         std::uint16_t port) const override {
        std::array<address, 64> found{};
        culvert_error error{};
        const auto count =
            table_->resolve(instance_.get(), text(host), found.data(), found.size(), &error);
        io::resolution result{.failure = count > 0 ? "" : "lookup " + host + ": " + error.message};
        for (auto& each : std::span(found).first(count)) {
            each.port = port;
            result.addresses.emplace_back(each);
        }
        return result;
    }

private:
    std::shared_ptr<plugin::module> code_;
    const culvert_resolver* table_;
    handle instance_;
};

std::chrono::seconds patience_with(const session::destination& to) {
    return std::chrono::seconds(to.config()["transport"]["dialServerTimeout"].integer());
}

io::task<> shake_hands(stream& connection, std::chrono::seconds patience, bool with_proxy) {
    const auto* complaint = with_proxy ? "the proxy has not reached the server in time"
                                       : "the handshake with the server timed out";
    try {
        co_await io::finish_handshake(connection).within(patience, complaint);
    } catch (const failure& cause) {
        throw_if_refused(connection, cause);
        throw;
    }
}

/// `config` has the address that the transport is to dial.
io::task<stream> connect_by(const session::destination& to,
                            std::shared_ptr<const culvert_value> config) {
    std::function<handle(outcome_handler)> dial = [&](outcome_handler on_dialed) {
        return receive_streams(std::move(on_dialed),
                               [&](culvert_on_outcome deliver, void* context) {
                                   return checked(to.server.dialer->table<culvert_transport>().dial,
                                                  config.get(), deliver, context);
                               });
    };
    bool at_proxy = !to.server.proxy_url.empty();
    stream connection;
    try {
        connection = co_await io::outcome_of(std::move(dial));
    } catch (const failure& cause) {
        throw failure((at_proxy ? "cannot reach the proxy: " : "") + std::string(cause.what()));
    }
    co_await shake_hands(connection, patience_with(to), at_proxy);
    for (const auto& layer : to.layers) {
        connection = layer.wrap(std::move(connection));
        co_await shake_hands(connection, patience_with(to), std::exchange(at_proxy, false));
    }
    co_return connection;
}

/// Over UDP, only a handshake shows that an address works.
io::task<stream> race_handshakes(const session::destination& to) {
    const auto addresses = co_await io::look_up(to.server.host, to.server.port, patience_with(to));
    std::vector<io::task<stream>> attempts;
    attempts.reserve(addresses.size());
    for (const auto& each : addresses) {
        const auto ip = ip_text(io::really_reached(each.portable()));
        attempts.push_back(connect_by(to, config::by_way_of(to.config(), ip, to.server.port)));
    }
    auto outcome = co_await io::race(std::move(attempts), io::address_head_start);
    if (outcome.won) {
        co_return std::move(outcome.won);
    }
    if (io::count_of_kind<session::refused>(outcome.failures) > 0) {
        throw session::refused(io::reasons_in(outcome.failures));
    }
    throw failure(io::reasons_in(outcome.failures));
}

} // namespace

io::task<stream> connect(const session::destination& to) {
    return to.server.dialer->network == "udp" ? race_handshakes(to)
                                              : connect_by(to, to.dial_config);
}

void throw_if_refused(const stream& connection, const failure& cause) {
    if (connection && connection.fact_as<bool>(CULVERT_FACT_REFUSED)) {
        throw session::refused(cause.what());
    }
}

std::shared_ptr<const io::resolver> make_resolver(const config::configuration& config) {
    const auto* provided = session::resolver_in(config);
    return provided != nullptr ? std::make_shared<plugin_resolver>(*provided, config.root())
                               : nullptr;
}

} // namespace culvert::client
