// One of the servers that a client may log in to, with all that a connection to it is made of.
#pragma once

#include "config/servers.hpp"
#include "session/setup.hpp"

namespace culvert::session {

struct destination {
    /// Makes the layers now, so that a bad key stops a start or a reload. Throws `failure`.
    destination(const config::configuration& whole, config::server_entry listed);

    /// The client's config as if this were its only server, which is all that plugins see.
    [[nodiscard]] value config() const noexcept { return value(own_config.get()); }

    /// Such as "quic://example.com:7000".
    [[nodiscard]] std::string name() const;

    config::server_entry server;
    std::shared_ptr<const culvert_value> own_config;
    std::shared_ptr<const culvert_value> dial_config; ///< Has the proxy's address, if there is one.
    std::vector<layer> layers;                        ///< Lowest first, up to the multiplexer.
};

/// The roles of a destination's layers.
[[nodiscard]] std::vector<std::string> roles_toward(const config::server_entry& server,
                                                    value config);

/// The plugin that a client looks names up with, or null for the system's resolver.
[[nodiscard]] const plugin::provision* resolver_in(const config::configuration& config);

} // namespace culvert::session
