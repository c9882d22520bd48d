// TCP sockets from the host.
#pragma once

#include <culvert/abi/net.h>
#include <culvert/receiver.hpp>

namespace culvert {

/// As culvert_tcp_options.
struct tcp_options {
    std::string host;
    std::uint16_t port = 0;
    std::chrono::milliseconds timeout{};
    std::chrono::seconds keepalive{};
    std::uint32_t unsent_limit = 0;

    [[nodiscard]] culvert_tcp_options raw() const noexcept {
        return {.size = sizeof(culvert_tcp_options),
                .port = port,
                .host = text(host),
                .timeout_ms = static_cast<std::uint32_t>(timeout.count()),
                .keepalive_s = static_cast<std::uint32_t>(keepalive.count()),
                .unsent_limit = unsent_limit};
    }
};

/// Throws `failure`.
[[nodiscard]] inline handle listen_tcp(const tcp_options& options, stream_handler on_accept) {
    const auto raw = options.raw();
    return receive_streams(std::move(on_accept), [&](culvert_on_stream deliver, void* context) {
        return checked(host_table<culvert_net>(CULVERT_NET_ID).listen, &raw, deliver, context);
    });
}

[[nodiscard]] inline handle dial_tcp(const tcp_options& options, outcome_handler on_dialed) {
    const auto raw = options.raw();
    return receive_streams(std::move(on_dialed), [&](culvert_on_outcome deliver, void* context) {
        return host_table<culvert_net>(CULVERT_NET_ID).dial(&raw, deliver, context);
    });
}

} // namespace culvert
