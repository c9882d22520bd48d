#include "nat.hpp"

#include <charconv>

namespace xtcp {

std::optional<host_port> split_port(std::string_view text) {
    const auto colon = text.rfind(':');
    if (colon == std::string_view::npos) {
        return std::nullopt;
    }
    auto host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find(':') != std::string_view::npos) {
        return std::nullopt;
    }
    host_port split{std::string(host)};
    const auto* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, split.port);
    return error == std::errc() && stop == end ? std::optional(split) : std::nullopt;
}

std::optional<address> parse_peer(std::string_view text) {
    const auto split = split_port(text);
    const auto parsed = split ? culvert::parse_ip(split->host, split->port) : std::nullopt;
    if (!parsed || parsed->port == 0) {
        return std::nullopt;
    }
    const auto first = parsed->ip[culvert::is_v4(*parsed) ? culvert::v4_prefix.size() : 0];
    const bool is_for_many = culvert::is_v4(*parsed) ? first >= 224 : first == 0xff;
    return is_for_many || (first == 0 && !culvert::is_loopback(*parsed)) ? std::nullopt : parsed;
}

std::string nat_class::behavior() const {
    if (ip_changes) {
        return port_changes ? "BehaviorBothChanged" : "BehaviorIPChanged";
    }
    return port_changes ? "BehaviorPortChanged" : "BehaviorNoChange";
}

nat_class classify(const whereabouts& end) {
    nat_class found;
    for (const auto& seen : end.mapped) {
        const auto has_its_ip = [&](const address& own) { return culvert::same_ip(own, seen); };
        found.ip_changes = found.ip_changes || !has_its_ip(end.mapped.front());
        found.port_changes = found.port_changes || seen.port != end.mapped.front().port;
        found.is_public = found.is_public || std::ranges::any_of(end.assisted, has_its_ip);
    }
    if (found.port_changes && !found.ip_changes) {
        const auto [lowest, highest] = std::ranges::minmax(end.mapped, {}, &address::port);
        found.spread = highest.port - lowest.port;
    }
    return found;
}

} // namespace xtcp
