// Providing a front: a class whose constructor, `Front(value config)`, may throw.
#pragma once

#include <culvert/abi/front.h>
#include <culvert/net.hpp>
#include <culvert/plugin.hpp>
#include <culvert/value.hpp>

namespace culvert {

/// The address on which a server's public ports are opened.
[[nodiscard]] inline std::string public_host(value config) {
    const auto host = config["proxyBindAddr"].text();
    return host.empty() ? config["bindAddr"].text() : host;
}

/// For a listener that takes users. Its probes find those who vanished without a word, whose
/// connections would otherwise stay for ever.
[[nodiscard]] inline tcp_options public_tcp_options(value config, std::uint16_t port) {
    return {.host = public_host(config), .port = port, .keepalive = std::chrono::seconds(60)};
}

template <class Front>
provision front_type(std::string_view name) noexcept {
    static constexpr culvert_front table{
        .size = sizeof(culvert_front),
        .open =
            [](const culvert_value* config, culvert_error* error) noexcept {
                return guarded(error, [&] { return box<Front>(value(config)).release(); });
            },
    };
    return {CULVERT_FRONT_ID, name, &table};
}

} // namespace culvert
