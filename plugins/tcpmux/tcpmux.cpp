// The `tcpmux` proxy type: TCP services share one port, and each leases its host names. A user
// picks one with HTTP CONNECT, which connect_request.hpp serves.

#include "connect_request.hpp"

#include <culvert/front.hpp>
#include <culvert/http/pages.hpp>
#include <culvert/log.hpp>
#include <culvert/net.hpp>
#include <culvert/vhost.hpp>

namespace culvert::tcpmux {
namespace {

std::uint16_t port_in(value config) {
    return config["tcpmuxHTTPConnectPort"].integer<std::uint16_t>();
}

/// It is asked with no bytes only when it has the port to itself.
port_claim claim_connect(std::string_view first_bytes) {
    constexpr std::string_view opening = "CONNECT ";
    if (first_bytes.empty() || first_bytes.starts_with(opening)) {
        return port_claim::sure;
    }
    return opening.starts_with(first_bytes) ? port_claim::needs_more : port_claim::none;
}

class connect_front {
public:
    explicit connect_front(value config) {
        const auto place = public_tcp_options(config, port_in(config));
        if (place.port == config["vhostHTTPPort"].integer()) {
            throw failure(
                "tcpmuxHTTPConnectPort must differ from vhostHTTPPort: both take CONNECT");
        }
        const auto page_file = config["custom404Page"].text();
        const auto chosen = std::make_shared<const settings>(
            settings{.passthrough = config["tcpmuxPassthrough"].boolean(),
                     .not_found_page = page_file.empty() ? "" : http::read_page(page_file)});
        listener_ = listen_tcp_for(place, claim_connect, [chosen](stream user, std::string_view) {
            serve_connect(std::move(user), chosen);
        });
        write_log(CULVERT_INFO, "tcpmux httpconnect multiplexer listen on " +
                                    host_and_port(place.host, place.port) +
                                    ", passthrough: " + (chosen->passthrough ? "true" : "false"));
    }

private:
    handle listener_;
};

class connect_entry {
public:
    connect_entry(entry host, value proxy, value config) {
        if (port_in(config) == 0) {
            throw failure("tcpmux with multiplexer httpconnect not supported because this feature "
                          "is not enabled in server");
        }
        const auto domains = domains_of(proxy, config);
        leases_ = lease_hosts(host, table, domains, proxy["routeByHTTPUser"].text(), {},
                              http::credentials_of(proxy).as_terms());
        host.announce(public_addresses(domains, port_in(config)));
    }

private:
    std::vector<handle> leases_;
};

} // namespace
} // namespace culvert::tcpmux

CULVERT_PLUGIN(culvert::proxy_type<culvert::tcpmux::connect_entry>("tcpmux"),
               culvert::front_type<culvert::tcpmux::connect_front>("tcpmux"))
