// The `tcp` transport: clients reach the server over plain TCP connections.

#include <culvert/net.hpp>
#include <culvert/transport.hpp>

namespace {

using culvert::value;

/// What waits unsent in the kernel is ahead of every keystroke and heartbeat that follows it.
constexpr std::uint32_t unsent_limit = 128 << 10;

std::chrono::seconds seconds_or_never(value setting) {
    return std::chrono::seconds(std::max<std::int64_t>(setting.integer(), 0));
}

std::uint32_t unsent_limit_for(value config) {
    return config["transport"]["tcpMux"].boolean() ? unsent_limit : 0;
}

struct tcp_transport {
    static culvert::handle listen(value config, culvert::stream_handler on_accept) {
        return culvert::listen_tcp(
            {.host = config["bindAddr"].text(),
             .port = config["bindPort"].integer<std::uint16_t>(),
             .keepalive = seconds_or_never(config["transport"]["tcpKeepalive"]),
             .unsent_limit = unsent_limit_for(config)},
            std::move(on_accept));
    }

    static culvert::handle dial(value config, culvert::outcome_handler on_dialed) {
        return culvert::dial_tcp(
            {.host = config["serverAddr"].text(),
             .port = config["serverPort"].integer<std::uint16_t>(),
             .timeout = seconds_or_never(config["transport"]["dialServerTimeout"]),
             .keepalive = seconds_or_never(config["transport"]["dialServerKeepalive"]),
             .unsent_limit = unsent_limit_for(config),
             .local_ip = config["transport"]["connectServerLocalIP"].text()},
            std::move(on_dialed));
    }
};

} // namespace

CULVERT_PLUGIN(culvert::transport_type<tcp_transport>("tcp"))
