// Routing by host name, with frp's rules: for proxy types that have `customDomains` and
// `subdomain`.
#pragma once

#include <culvert/route.hpp>

#include <set>

namespace culvert {

/// As in DNS.
inline constexpr std::size_t longest_domain = 253;

/// For ASCII letters only.
[[nodiscard]] inline std::string in_lower_case(std::string_view mixed) {
    std::string lowered(mixed);
    for (char& letter : lowered) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lowered;
}

/// In lower case, with no port and no final dot. An IPv6 address keeps its brackets.
[[nodiscard]] inline std::string canonical_host(std::string_view host) {
    host = host.substr(0, host.find(':', host.starts_with('[') ? host.find(']') : 0));
    if (host.ends_with('.')) {
        host.remove_suffix(1);
    }
    return in_lower_case(host);
}

/// The canonical names of a proxy, each once. `config` is the server's. Throws `failure`.
[[nodiscard]] inline std::vector<std::string> domains_of(value proxy, value config) {
    std::vector<std::string> domains;
    std::set<std::string> seen;
    const auto add = [&](const std::string& domain) {
        if (domain.size() > longest_domain) {
            throw failure("a domain is longer than 253 bytes");
        }
        if (!domain.empty() && seen.insert(domain).second) {
            domains.push_back(domain);
        }
    };
    const auto parent = canonical_host(config["subDomainHost"].text());
    for (const auto custom : proxy["customDomains"].elements()) {
        const auto domain = canonical_host(custom.text());
        if (!parent.empty() && domain.ends_with('.' + parent)) {
            throw failure(std::string("custom domain [")
                              .append(domain)
                              .append("] should not belong to subdomain host [")
                              .append(parent)
                              .append("]"));
        }
        add(domain);
    }
    if (const auto label = proxy["subdomain"].text(); !label.empty()) {
        if (parent.empty()) {
            throw failure(
                "subdomain is not supported because this feature is not enabled in server");
        }
        if (label.find_first_of(".*") != std::string::npos) {
            throw failure("'.' and '*' are not supported in subdomain");
        }
        if (label.find_first_of(":[") != std::string::npos) {
            throw failure("':' and '[' are not supported in subdomain");
        }
        add(canonical_host(label + '.' + parent));
    }
    if (domains.empty()) {
        throw failure("subdomain and custom domains should not be both empty");
    }
    return domains;
}

/// The table of the routes that are only for `user`; for an empty one, of those for anyone.
[[nodiscard]] inline std::string table_for(std::string_view table, std::string_view user) {
    return user.empty() ? std::string(table) : std::string(table).append("/").append(user);
}

/// Leases each location of each domain; no location means all paths. Members of a group must have
/// the same `terms`, such as their password. Throws `failure`.
[[nodiscard]] inline std::vector<handle> lease_hosts(entry host, std::string_view table,
                                                     const std::vector<std::string>& domains,
                                                     std::string_view user = {},
                                                     const std::vector<std::string>& locations = {},
                                                     std::string_view terms = {}) {
    std::set<std::string_view> prefixes(locations.begin(), locations.end());
    if (prefixes.empty()) {
        prefixes.emplace();
    }
    const auto users_table = table_for(table, user);
    std::vector<handle> leases;
    for (const auto& domain : domains) {
        for (const auto prefix : prefixes) {
            leases.push_back(host.lease_route(users_table, domain, prefix, terms));
        }
    }
    return leases;
}

/// The first route that `look` finds. The names are `host`, its wildcards down to two labels, and
/// "*". Each is looked up for `user`, and then for anyone.
[[nodiscard]] inline route match_host(std::string_view table, std::string_view host,
                                      std::string_view user, std::string_view path,
                                      decltype(route::find)& look) {
    const auto users_table = user.empty() ? std::string() : table_for(table, user);
    const auto look_for = [&](std::string_view name) {
        auto found = user.empty() ? route() : look(users_table, name, path);
        return found ? std::move(found) : look(table, name, path);
    };
    if (auto found = look_for(host)) {
        return found;
    }
    std::string wildcard;
    const auto last_dot = host.rfind('.');
    for (auto dot = host.find('.', host.size() - std::min(host.size(), longest_domain));
         dot < last_dot; dot = host.find('.', dot + 1)) {
        if (auto found = look_for(wildcard.assign(1, '*').append(host.substr(dot)))) {
            return found;
        }
    }
    return look_for("*");
}

/// `host` is canonical.
[[nodiscard]] inline route find_host(std::string_view table, std::string_view host,
                                     std::string_view user = {}, std::string_view path = {}) {
    return match_host(table, host, user, path, route::find);
}

/// The same, without taking a group member's turn.
[[nodiscard]] inline route foresee_host(std::string_view table, std::string_view host,
                                        std::string_view user = {}, std::string_view path = {}) {
    return match_host(table, host, user, path, route::foresee);
}

[[nodiscard]] inline bool has_host(std::string_view table, std::string_view host,
                                   std::string_view user = {}, std::string_view path = {}) {
    return static_cast<bool>(foresee_host(table, host, user, path));
}

/// For `entry::announce`. As in frp, the web's own ports are left out.
[[nodiscard]] inline std::string public_addresses(const std::vector<std::string>& domains,
                                                  std::uint16_t port) {
    const auto suffix = port == 80 || port == 443 ? std::string() : ":" + std::to_string(port);
    std::string all;
    for (const auto& domain : domains) {
        all.append(all.empty() ? "" : ",").append(domain).append(suffix);
    }
    return all;
}

} // namespace culvert
