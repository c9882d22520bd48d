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
    std::string local_ip;

    [[nodiscard]] culvert_tcp_options raw() const noexcept {
        return {.size = sizeof(culvert_tcp_options),
                .port = port,
                .host = text(host),
                .timeout_ms = static_cast<std::uint32_t>(timeout.count()),
                .keepalive_s = static_cast<std::uint32_t>(keepalive.count()),
                .unsent_limit = unsent_limit,
                .local_ip = text(local_ip)};
    }
};

/// Throws `failure`.
[[nodiscard]] inline handle listen_tcp(const tcp_options& options, stream_handler on_accept) {
    const auto raw = options.raw();
    return receive_streams(std::move(on_accept), [&](culvert_on_stream deliver, void* context) {
        return checked(host_table<culvert_net>(CULVERT_NET_ID).listen, &raw, deliver, context);
    });
}

/// As culvert_port_claim.
enum class port_claim : std::uint8_t {
    none = CULVERT_CLAIM_NONE,
    needs_more = CULVERT_CLAIM_NEEDS_MORE,
    last_resort = CULVERT_CLAIM_LAST_RESORT,
    sure = CULVERT_CLAIM_SURE,
};

using port_claimer = std::function<port_claim(std::string_view first_bytes)>;
using claimed_handler = std::function<void(stream, std::string_view first_bytes)>;

/// Shares a port by first bytes, as `listen_for` in abi/net.h describes. Throws `failure`.
[[nodiscard]] inline handle listen_tcp_for(const tcp_options& options, port_claimer claims,
                                           claimed_handler on_accept) {
    struct sharer {
        port_claimer claims;
        claimed_handler on_accept;
        handle listener;
    };
    const auto ask = [](void* context, culvert_text first_bytes) noexcept {
        return static_cast<culvert_port_claim>(
            static_cast<sharer*>(context)->claims(view(first_bytes)));
    };
    const auto deliver = [](void* context, culvert_stream* raw, culvert_text first_bytes) noexcept {
        // A copy, because the handler may release the handle that holds the original.
        const auto call = static_cast<sharer*>(context)->on_accept;
        call(stream(raw), view(first_bytes));
    };
    auto owner = box<sharer>(sharer{std::move(claims), std::move(on_accept), nullptr});
    auto& state = unbox<sharer>(owner.get());
    const auto raw = options.raw();
    state.listener.reset(
        checked(host_table<culvert_net>(CULVERT_NET_ID).listen_for, &raw, ask, deliver, &state));
    return owner;
}

[[nodiscard]] inline handle dial_tcp(const tcp_options& options, outcome_handler on_dialed) {
    const auto raw = options.raw();
    return receive_streams(std::move(on_dialed), [&](culvert_on_outcome deliver, void* context) {
        return host_table<culvert_net>(CULVERT_NET_ID).dial(&raw, deliver, context);
    });
}

} // namespace culvert
