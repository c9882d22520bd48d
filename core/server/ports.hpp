// The server's public ports of one protocol: which are allowed, who has them, and who had them
// last.
#pragma once

#include "server/claims.hpp"

#include <culvert/proxy.hpp>

namespace culvert::server {

/// Any thread may use it.
class ports {
public:
    struct request {
        std::uint16_t port = 0; ///< 0 is any, and by preference the one this proxy had before.
        std::string proxy_name;
        card_ptr holder;
        stream_handler on_user;
        port_binder open; ///< If set, it opens a plugin's own socket in place of a TCP listener.
    };

    /// Listens on the current loop, under the rules in `config`. Throws `conflict` or `failure`,
    /// with frp's texts.
    [[nodiscard]] public_port lease(const request& asked, value config);

    /// Whether `allowPorts` in `config` admits the port.
    [[nodiscard]] static bool allows(value config, std::uint16_t port);

private:
    [[nodiscard]] public_port open(std::uint16_t port, const request& asked, value config);
    [[nodiscard]] public_port open_any(const request& asked, value config);
    [[nodiscard]] std::uint16_t last_port_of(const std::string& proxy_name);
    void remember(std::uint16_t port, const std::string& proxy_name);

    claims holders_;

    // A port remembers one name, which bounds the memory.
    std::mutex history_lock_;
    std::unordered_map<std::string, std::uint16_t> last_ports_;
    std::unordered_map<std::uint16_t, std::string> last_names_;
};

} // namespace culvert::server
