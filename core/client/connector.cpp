#include "client/connector.hpp"

#include "io/await.hpp"

#include <culvert/abi/transport.h>

namespace culvert::client {

const plugin::provision& transport_of(const session::setup& tools) {
    return *session::transports_in(CULVERT_CLIENT, tools.configuration()).front();
}

io::task<stream> connect(const session::setup& tools) {
    const auto& transport = transport_of(tools);
    std::function<handle(outcome_handler)> dial = [&](outcome_handler on_dialed) {
        return receive_streams(std::move(on_dialed),
                               [&](culvert_on_outcome deliver, void* context) {
                                   return checked(transport.table<culvert_transport>().dial,
                                                  tools.config().raw(), deliver, context);
                               });
    };
    auto connection = co_await io::outcome_of(std::move(dial));
    if (const auto* security = tools.security_for(transport)) {
        connection = security->wrap(std::move(connection));
    }
    const std::chrono::seconds patience(tools.config()["transport"]["dialServerTimeout"].integer());
    try {
        co_await io::finish_handshake(connection)
            .within(patience, "the handshake with the server timed out");
    } catch (const failure& cause) {
        throw_if_refused(connection, cause);
        throw;
    }
    co_return connection;
}

void throw_if_refused(const stream& connection, const failure& cause) {
    if (connection && connection.fact_as<bool>(CULVERT_FACT_REFUSED)) {
        throw session::refused(cause.what());
    }
}

} // namespace culvert::client
