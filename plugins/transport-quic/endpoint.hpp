// What all connections of one listener, or one dial, have in common. Any loop may use it.
#pragma once

#include "handshake.hpp"

namespace culvert::quic {

/// From `transport.quic`.
struct tuning {
    explicit tuning(value config)
        : idle_timeout(or_default(config, "maxIdleTimeout", 30)),
          keepalive(or_default(config, "keepalivePeriod", 10)),
          most_streams(or_default(config, "maxIncomingStreams", 100000)) {}

    std::chrono::seconds idle_timeout;
    std::chrono::seconds keepalive; ///< Negative is off.
    std::int64_t most_streams;

    /// Where the path has jumbo frames.
    std::size_t largest_packet = 8952;

private:
    /// In frp, 0 stands for the default.
    static std::int64_t or_default(value config, std::string_view key, std::int64_t usual) {
        const auto given = config["transport"]["quic"][key].integer();
        return given != 0 ? given : usual;
    }
};

struct endpoint {
    credentials tls;
    tuning tuned;

    /// From which the tokens for stateless resets are made. Empty gives random ones.
    std::string reset_secret;
};

} // namespace culvert::quic
