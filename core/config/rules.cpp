#include "config/rules.hpp"

#include "plugin/letter_case.hpp"
#include "plugin/printable.hpp"
#include "plugin/values.hpp"

#include <culvert/abi/transport.h>
#include <culvert/address.hpp>
#include <culvert/proxy_url.hpp>
#include <culvert/resolver.hpp>

#include <fmt/format.h>

#include <cstring>

#include <sys/utsname.h>

namespace culvert::config {
namespace {

bool gives(const plugin::provision& transport, std::string_view role) {
    return std::ranges::count(transport.gives, role) > 0;
}

/// Also takes the short forms of IPv4 that a resolver does, such as "127.1".
std::optional<address> literal_address(const std::string& host) {
    address parsed{};
    if (in_addr v4{}; inet_aton(host.c_str(), &v4) != 0) {
        std::ranges::copy(v4_prefix, std::begin(parsed.ip));
        std::memcpy(&parsed.ip[v4_prefix.size()], &v4, sizeof v4);
        return parsed;
    }
    return parse_ip(host.substr(0, host.find('%')), 0);
}

/// Whether `host` is this machine, as far as can be told without a resolver.
bool is_own_host(const std::string& host, const std::string& own_host) {
    if (const auto ip = literal_address(host)) {
        const auto own_ip = literal_address(own_host);
        const std::string written = ip_text(*ip);
        return is_loopback(*ip) || written == "0.0.0.0" || written == "::" ||
               (own_ip && same_ip(*ip, *own_ip));
    }
    const std::string name = '.' + plugin::lower_case(host) + (host.ends_with('.') ? "" : ".");
    utsname machine{};
    ::uname(&machine);
    return name.ends_with(".localhost.") || plugin::same_but_for_case(host, own_host) ||
           plugin::same_but_for_case(host, machine.nodename);
}

} // namespace

void rules::check_server() {
    check_allowed_ports();
    require_layer("encryption", root_);

    bool listens = false;
    for (const plugin::provision* transport : plugins_->all(CULVERT_TRANSPORT_ID)) {
        const std::string& key = transport->listens_if;
        if (key.empty()) {
            continue;
        }
        if (config_[key].boolean() || !config_[key].text().empty()) {
            require_layers(*transport, true);
            listens = true;
        }
        listens = listens || found_->has_error(root_[key]);
    }
    if (!listens) {
        found_->error(root_, removed_->of_listener().value_or(
                                 "no installed transport plugin is set to accept clients"));
    }
}

void rules::check_client(const std::vector<const nlohmann::json*>& security_keys) {
    check_heartbeats();
    require_layer("encryption", root_);

    check_dialing();

    const value secure = config_["transport"]["tls"]["enable"];
    bool is_all_plain = secure.present() && !secure.boolean();
    const auto servers = servers_in(config_, *plugins_);
    for (std::size_t index = 0; index < servers.size(); ++index) {
        const auto* transport = servers[index].transport;
        is_all_plain = is_all_plain && transport != nullptr && !gives(*transport, "security");
        if (transport != nullptr) {
            require_layers(*transport, secure.boolean());
            check_way_to(servers[index], config_["servers"].elements().empty()
                                             ? root_["transport"]["protocol"]
                                             : root_["servers"].element(index));
        }
    }
    if (is_all_plain) {
        for (const nlohmann::json* keys : security_keys) {
            warn_of_unused(value(plugin::as_value(keys)), root_);
        }
    }
}

void rules::check_allowed_ports() {
    const std::vector<value> entries = config_["allowPorts"].elements();
    const location list = root_["allowPorts"];
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const value entry = entries[index];
        const location at = list.element(index);
        if (found_->has_error(at)) {
            continue;
        }
        if (entry["single"].present() == entry["start"].present()) {
            found_->error(at, "expected either single, or start and end");
        } else if (entry["start"].integer() > entry["end"].integer()) {
            found_->error(at["end"], "expected a port that is not below start");
        }
    }
}

void rules::check_heartbeats() {
    constexpr std::int64_t timeout_without_mux = 90;
    const value settings = config_["transport"];
    const location at = root_["transport"];
    const std::int64_t interval = settings["heartbeatInterval"].integer();

    if (const value timeout = settings["heartbeatTimeout"]; timeout.present()) {
        if (timeout.integer() > 0 && timeout.integer() < interval) {
            found_->error(
                at["heartbeatTimeout"],
                fmt::format("expected at least heartbeatInterval, which is {}", interval));
        }
    } else if (!settings["tcpMux"].boolean() && interval > timeout_without_mux &&
               !found_->has_error(at)) {
        found_->error(at["heartbeatInterval"],
                      fmt::format("expected at most heartbeatTimeout, which is {} without tcpMux",
                                  timeout_without_mux));
    }
}

void rules::check_dialing() {
    if (const auto source = config_["transport"]["connectServerLocalIP"].text();
        !source.empty() && !parse_ip(source, 0)) {
        found_->error(root_["transport"]["connectServerLocalIP"], "expected an IP address");
    }
    const auto dns_server = config_["dnsServer"].text();
    if (dns_server.empty() || found_->has_error(root_["dnsServer"])) {
        return;
    }
    if (!dns_server_at(dns_server)) {
        found_->error(root_["dnsServer"], "expected an IP address, with or without a port");
    } else if (plugins_->all(CULVERT_RESOLVER_ID).empty()) {
        found_->error(root_["dnsServer"], "needs a resolver plugin, and none is installed");
    }
}

void rules::check_way_to(const server_entry& server, const location& protocol) {
    if (server.dialer == nullptr || !server.dialer->over.empty()) {
        found_->error(protocol,
                      fmt::format("needs a transport {} that dials, and none is installed",
                                  plugin::printable(server.transport->over)));
        return;
    }
    for (const auto& role : server.transport->layers) {
        require_layer(role, protocol);
    }
    if (server.dialer->network.empty() &&
        !config_["transport"]["connectServerLocalIP"].text().empty()) {
        found_->error(root_["transport"]["connectServerLocalIP"],
                      fmt::format("the transport {} cannot choose its address", server.protocol));
    }
    if (!server.proxy_url.empty()) {
        check_proxy_of(server);
    }
}

void rules::check_proxy_of(const server_entry& server) {
    const location at = root_["transport"]["proxyURL"];
    if (found_->has_error(at)) {
        return;
    }
    try {
        std::ignore = proxy_url(server.proxy_url);
    } catch (const failure& cause) {
        const bool is_written = !config_["transport"]["proxyURL"].text().empty();
        found_->error(at, (is_written ? "" : "taken from the variable http_proxy: ") +
                              std::string(cause.what()));
    }
    if (server.dialer->network != "tcp") {
        found_->error(at,
                      fmt::format("the transport {} cannot go through a proxy", server.protocol));
    }
    require_layer("proxying", at);
}

void rules::check_health_request(value check, const location& at) {
    if (check["type"].text() == "http" && check["path"].text().empty() &&
        !found_->has_error(at["path"])) {
        found_->error(at["path"], "health check path should not be empty");
    }
    const std::vector<value> headers = check["httpHeaders"].elements();
    const location list = at["httpHeaders"];
    for (std::size_t index = 0; index < headers.size(); ++index) {
        if (headers[index]["value"].text().find_first_of("\r\n") != std::string::npos) {
            found_->error(list.element(index)["value"], "expected a text without line breaks");
        }
    }
}

/// Users would reach it from loopback, which it trusts.
void rules::check_web_server_stays_private(value proxy, const location& at) {
    const value web = config_["webServer"];
    const std::int64_t port = web["port"].integer();
    if (port != 0 && port == proxy["localPort"].integer() && web["password"].text().empty() &&
        is_own_host(proxy["localIP"].text(), web["addr"].text())) {
        found_->error(at["localPort"], "this would publish the client's own web server, which has "
                                       "no password; set webServer.password");
    }
}

void rules::warn_of_unused(value keys, const location& at) {
    if (at.written == nullptr || at.written->is_zero()) {
        return;
    }
    const value properties = keys["properties"];
    if (!properties.present()) {
        found_->warning(at, "has no effect, since transport.tls.enable is false");
    }
    for (const std::string& name : properties.keys()) {
        warn_of_unused(properties[name], at[name]);
    }
}

void rules::require_layers(const plugin::provision& transport, bool secure) {
    if (secure && !gives(transport, "security")) {
        require_layer("security", root_["transport"]["tls"]);
    }
    if (config_["transport"]["tcpMux"].boolean() && !gives(transport, "multiplexing")) {
        require_layer("multiplexing", root_["transport"]["tcpMux"]);
    }
}

void rules::require_layer(std::string_view role, const location& at) {
    if (plugins_->find_layer(role) == nullptr && missing_roles_.emplace(role).second) {
        found_->error(at, removed_->of_role(role).value_or(
                              fmt::format("needs a plugin for {}, and none is installed", role)));
    }
}

} // namespace culvert::config
