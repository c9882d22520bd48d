// The front that ends TLS for `http` proxies, on the port that `https` proxies pass through.
//
//     hello, still in the socket ──▶ certificate ──▶ the proxy's loop ──▶ handshake ──▶ HTTP/1 or 2
#pragma once

#include "settings.hpp"
#include "tls_sites.hpp"

#include <culvert/net.hpp>

namespace culvert::http {

class tls_front : pinned {
public:
    /// Throws `failure`.
    explicit tls_front(value config);
    ~tls_front() { rules_->retired = true; }

private:
    [[nodiscard]] port_claim claim(std::string_view first_bytes) const;
    void accept(stream user, std::string_view first_bytes) const;

    std::shared_ptr<const settings> rules_;
    tls_sites sites_;
    bool shares_control_port_;
    handle listener_;
};

} // namespace culvert::http
