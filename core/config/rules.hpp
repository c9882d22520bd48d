// The rules that span several keys, which a schema cannot state or cannot word well.
//
// They run on a checked config even if it has errors, so that one run reports everything. A value
// that was refused reads as absent.
#pragma once

#include "config/problems.hpp"
#include "config/removals.hpp"
#include "config/servers.hpp"

#include <culvert/value.hpp>

namespace culvert::config {

class rules {
public:
    rules(value config, const node& written, const plugin::catalog& plugins,
          const removals& removed, problems& found)
        : config_(config), root_(written), plugins_(&plugins), removed_(&removed), found_(&found) {}

    void check_server();

    /// `security_keys` are the object schemas of the keys that the security layer reads.
    void check_client(const std::vector<const nlohmann::json*>& security_keys);

    /// The indexes of those that are to run.
    struct running_entries {
        std::vector<std::size_t> proxies;
        std::vector<std::size_t> visitors;
    };

    [[nodiscard]] running_entries check_entries();

private:
    /// Adds all names in `list` to `known`.
    [[nodiscard]] std::vector<std::size_t> running_in(std::string_view list, std::string_view noun,
                                                      std::set<std::string>& known);
    void check_proxy(value proxy, const location& at);
    void check_visitors(const std::vector<std::size_t>& running);
    void require_key(value entry, const location& at, std::string_view key, std::string_view what);
    void check_allowed_ports();
    void check_heartbeats();
    void check_dialing();
    void check_way_to(const server_entry& server, const location& protocol);
    void check_proxy_of(const server_entry& server);
    void check_health_request(value check, const location& at);
    void check_web_server_stays_private(value proxy, const location& at);
    void warn_of_unused(value keys, const location& at);
    void require_layers(const plugin::provision& transport, bool secure);
    void require_layer(std::string_view role, const location& at);

    value config_;
    location root_;
    const plugin::catalog* plugins_;
    const removals* removed_;
    problems* found_;
    std::set<std::string> missing_roles_;
};

} // namespace culvert::config
