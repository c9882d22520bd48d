// The rules for a client's proxies and visitors.
#include "config/rules.hpp"

#include "plugin/printable.hpp"

#include <culvert/abi/visitor.h>

#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>

namespace culvert::config {
namespace {

using fallback_table = std::unordered_map<std::string, std::string>;

bool leads_back(const std::string& name, const fallback_table& fallbacks) {
    auto next = fallbacks.find(name);
    for (auto steps = fallbacks.size(); steps > 0 && next != fallbacks.end(); --steps) {
        if (next->second == name) {
            return true;
        }
        next = fallbacks.find(next->second);
    }
    return false;
}

bool takes_datagrams(value visitor, const plugin::catalog& plugins) {
    const auto* type = plugins.find(CULVERT_VISITOR_ID, visitor["type"].text());
    return type != nullptr && type->network == "udp";
}

} // namespace

rules::running_entries rules::check_entries() {
    std::set<std::string> known;
    const running_entries running{.proxies = running_in("proxies", "proxy", known),
                                  .visitors = running_in("visitors", "visitor", known)};
    const std::vector<value> proxies = config_["proxies"].elements();
    const location list = root_["proxies"];
    for (const std::size_t index : running.proxies) {
        check_proxy(proxies[index], list.element(index));
    }
    check_visitors(running.visitors);

    const std::vector<value> start = config_["start"].elements();
    for (std::size_t index = 0; index < start.size(); ++index) {
        if (const std::string name = start[index].text(); !known.contains(name)) {
            found_->warning(root_["start"].element(index),
                            fmt::format("no proxy is named \"{}\"", plugin::printable(name)));
        }
    }
    return running;
}

std::vector<std::size_t> rules::running_in(std::string_view list, std::string_view noun,
                                           std::set<std::string>& known) {
    std::unordered_set<std::string> started;
    for (const value name : config_["start"].elements()) {
        started.insert(name.text());
    }
    std::vector<std::size_t> running;
    std::unordered_map<std::string, std::uint32_t> lines_by_name;
    const std::vector<value> entries = config_[list].elements();
    const location written = root_[list];
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const value entry = entries[index];
        const location at = written.element(index);
        const std::string name = entry["name"].text();
        known.insert(name);
        const auto [first, is_new] = lines_by_name.emplace(name, at["name"].line);
        if (!is_new && !name.empty()) {
            found_->error(at["name"],
                          fmt::format("{} name [{}] is duplicated; the first is on line {}", noun,
                                      plugin::printable(name), first->second));
        }
        if (entry["enabled"].boolean() && (started.empty() || started.contains(name))) {
            running.push_back(index);
            if (entry["transport"]["useCompression"].boolean()) {
                require_layer("compression", at["transport"]["useCompression"]);
            }
        }
    }
    return running;
}

void rules::check_proxy(value proxy, const location& at) {
    require_key(proxy, at, "localPort", "the port of the local service");
    check_web_server_stays_private(proxy, at);
    check_health_request(proxy["healthCheck"], at["healthCheck"]);
}

void rules::check_visitors(const std::vector<std::size_t>& running) {
    const std::vector<value> visitors = config_["visitors"].elements();
    const location list = root_["visitors"];
    fallback_table fallbacks;
    std::unordered_set<std::string> for_datagrams;
    for (const std::size_t index : running) {
        const value visitor = visitors[index];
        fallbacks.emplace(visitor["name"].text(), visitor["fallbackTo"].text());
        if (takes_datagrams(visitor, *plugins_)) {
            for_datagrams.insert(visitor["name"].text());
        }
    }
    for (const std::size_t index : running) {
        const value visitor = visitors[index];
        const location at = list.element(index);
        require_key(visitor, at, "serverName", "the name of the proxy to visit");
        require_key(visitor, at, "bindPort", "the port for users, or -1 for none");
        if (visitor["bindPort"].integer() < 0 && takes_datagrams(visitor, *plugins_)) {
            found_->error(at["bindPort"], "a visitor for UDP needs a port of its own");
        }
        const std::string other = visitor["fallbackTo"].text();
        if (other.empty()) {
            continue;
        }
        if (!fallbacks.contains(other)) {
            found_->error(at["fallbackTo"], fmt::format("no visitor named \"{}\" is to run",
                                                        plugin::printable(other)));
        } else if (for_datagrams.contains(other)) {
            found_->error(at["fallbackTo"], "a visitor for UDP takes no connections");
        } else if (leads_back(visitor["name"].text(), fallbacks)) {
            found_->error(at["fallbackTo"], "this leads back to the visitor itself");
        }
    }
}

void rules::require_key(value entry, const location& at, std::string_view key,
                        std::string_view what) {
    if (!entry[key].present() && !found_->has_error(at[key])) {
        found_->error(at[key], fmt::format("required; expected {}", what));
    }
}

} // namespace culvert::config
