#include "config/servers.hpp"

#include "plugin/values.hpp"

#include <culvert/abi/transport.h>
#include <culvert/proxy_url.hpp>

#include <nlohmann/json.hpp>

namespace culvert::config {
namespace {

using nlohmann::json;

/// The variable is meant for all of a machine's programs, so it counts only where it can work.
std::string proxy_from_environment(const server_entry& server) {
    const char* url = std::getenv("http_proxy"); // NOLINT(concurrency-mt-unsafe): none is ever set.
    const bool uses_tcp = server.dialer != nullptr && server.dialer->network == "tcp";
    return url != nullptr && uses_tcp && !stands_for_loopback(server.host) ? url : "";
}

server_entry server_from(value entry, value config, const plugin::catalog& plugins) {
    const auto either = [&](std::string_view key, value defaults) {
        return entry[key].present() ? entry[key] : defaults[key];
    };
    server_entry server{.host = either("serverAddr", config).text(),
                        .port = either("serverPort", config).integer<std::uint16_t>(),
                        .protocol = either("protocol", config["transport"]).text(),
                        .proxy_url = config["transport"]["proxyURL"].text()};
    server.dialer = server.transport = plugins.find(CULVERT_TRANSPORT_ID, server.protocol);
    if (server.transport != nullptr && !server.transport->over.empty()) {
        server.dialer = plugins.find(CULVERT_TRANSPORT_ID, server.transport->over);
    }
    if (server.proxy_url.empty()) {
        server.proxy_url = proxy_from_environment(server);
    }
    return server;
}

std::shared_ptr<const culvert_value> shared_value(json tree) {
    const auto kept = std::make_shared<const json>(std::move(tree));
    return {kept, plugin::as_value(kept.get())};
}

} // namespace

std::vector<server_entry> servers_in(value config, const plugin::catalog& plugins) {
    auto entries = config["servers"].elements();
    entries.resize(std::max<std::size_t>(entries.size(), 1));
    std::vector<server_entry> servers;
    servers.reserve(entries.size());
    for (const value entry : entries) {
        servers.push_back(server_from(entry, config, plugins));
    }
    return servers;
}

std::shared_ptr<const culvert_value> for_server(value config, const server_entry& server) {
    json derived = json::object();
    for (const auto& [key, member] : plugin::as_json(config.raw())->items()) {
        if (key != "proxies" && key != "visitors" && key != "servers") {
            derived[key] = member;
        }
    }
    derived["serverAddr"] = server.host;
    derived["serverPort"] = server.port;
    derived["transport"]["protocol"] = server.protocol;
    derived["transport"]["proxyURL"] = server.proxy_url;
    return shared_value(std::move(derived));
}

std::shared_ptr<const culvert_value> by_way_of(value config, const std::string& host,
                                               std::uint16_t port) {
    json derived = *plugin::as_json(config.raw());
    if (config.at_path("transport.tls.serverName").text().empty()) {
        derived["transport"]["tls"]["serverName"] = config["serverAddr"].text();
    }
    derived["serverAddr"] = host;
    derived["serverPort"] = port;
    return shared_value(std::move(derived));
}

} // namespace culvert::config
