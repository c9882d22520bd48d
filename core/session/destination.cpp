#include "session/destination.hpp"

#include <culvert/abi/resolver.h>
#include <culvert/proxy_url.hpp>

namespace culvert::session {

destination::destination(const config::configuration& whole, config::server_entry listed)
    : server(std::move(listed)), own_config(config::for_server(whole.root(), server)),
      dial_config(own_config) {
    if (!server.proxy_url.empty()) {
        const proxy_url proxy(server.proxy_url);
        dial_config = config::by_way_of(config(), proxy.host, proxy.port);
    }
    for (const auto& job : roles_toward(server, config())) {
        layers.emplace_back(provider_of(whole, job), CULVERT_CLIENT, config());
    }
    // A transport with TLS of its own reads the same files, but not until it dials.
    const auto* security = whole.plugins().find_layer(role::security);
    if (security != nullptr && std::ranges::count(server.transport->gives, role::security) >
                                   std::ranges::count(server.transport->layers, role::security)) {
        std::ignore = layer(*security, CULVERT_CLIENT, config());
    }
}

std::string destination::name() const {
    return server.protocol + "://" + host_and_port(server.host, server.port);
}

std::vector<std::string> roles_toward(const config::server_entry& server, value config) {
    auto roles = server.transport->layers;
    if (!server.proxy_url.empty()) {
        roles.emplace(roles.begin(), role::proxying);
    }
    if (needs_layer(CULVERT_CLIENT, config, *server.transport, role::security)) {
        roles.emplace_back(role::security);
    }
    return roles;
}

const plugin::provision* resolver_in(const config::configuration& config) {
    return config.root()["dnsServer"].text().empty()
               ? nullptr
               : config.plugins().all(CULVERT_RESOLVER_ID).front();
}

} // namespace culvert::session
