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

    /// The indexes of the proxies that are to run.
    [[nodiscard]] std::vector<std::size_t> check_proxies();

private:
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
