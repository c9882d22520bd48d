// Where a client's config sends it: the servers to try, and the proxy on the way to each.
#pragma once

#include "plugin/catalog.hpp"

#include <culvert/value.hpp>

namespace culvert::config {

struct server_entry {
    std::string host;
    std::uint16_t port = 0;
    std::string protocol;
    std::string proxy_url; ///< Empty if it is dialed directly.

    /// What `protocol` names, and what dials for that: the same, unless it runs over another.
    /// Neither is null in a valid config.
    const plugin::provision* transport = nullptr;
    const plugin::provision* dialer = nullptr;
};

/// The entries of `servers`, or else the one that the top-level keys make.
[[nodiscard]] std::vector<server_entry> servers_in(value config, const plugin::catalog& plugins);

/// A config that has only this server, in the top-level keys, and no proxies or visitors.
[[nodiscard]] std::shared_ptr<const culvert_value> for_server(value config,
                                                              const server_entry& server);

/// The same config with another address to dial. Certificates must still have the server's name.
[[nodiscard]] std::shared_ptr<const culvert_value> by_way_of(value config, const std::string& host,
                                                             std::uint16_t port);

} // namespace culvert::config
