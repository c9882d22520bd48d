// The `http` proxy type. Its entries only lease routes: the front takes all users, on
// `vhostHTTPPort`, and finds the proxy anew for each request.
//
//     front -> http1_connection -> exchange -> attempt -> work connection -> http_service

#include "http1.hpp"
#include "service.hpp"
#include "tls_front.hpp"

#include <culvert/front.hpp>
#include <culvert/net.hpp>
#include <culvert/vhost.hpp>

namespace culvert::http {
namespace {

constexpr std::size_t most_routes_per_proxy = 10'000;
constexpr std::size_t longest_method = 32;

/// A request opens with a word in capitals and a space, which no other protocol on the port does.
port_claim claim_request(std::string_view first_bytes) noexcept {
    if (first_bytes.empty()) {
        return port_claim::sure; // The port is ours alone.
    }
    const auto end = first_bytes.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
    if (end == std::string_view::npos) {
        return first_bytes.size() < longest_method ? port_claim::needs_more : port_claim::none;
    }
    return end > 0 && first_bytes[end] == ' ' ? port_claim::sure : port_claim::none;
}

/// On the clients' own port, one that comes by WebSocket opens with a request too.
port_claimer claimer_for(value config) {
    const auto path = config.at_path("transport.websocket.path").text();
    if (path.empty() || config["vhostHTTPPort"].integer() != config["bindPort"].integer()) {
        return claim_request;
    }
    return [opening = "GET " + path + ' '](std::string_view first_bytes) {
        if (first_bytes.starts_with(opening)) {
            return port_claim::none;
        }
        return !first_bytes.empty() && opening.starts_with(first_bytes)
                   ? port_claim::needs_more
                   : claim_request(first_bytes);
    };
}

class http_front : pinned {
public:
    explicit http_front(value config)
        : rules_(std::make_shared<const settings>(config)),
          listener_(listen_tcp_for(
              public_tcp_options(config, config["vhostHTTPPort"].integer<std::uint16_t>()),
              claimer_for(config), [rules = rules_](stream user, std::string_view) {
                  serve_http1(std::move(user), {rules});
              })) {}

    ~http_front() { rules_->retired = true; }

private:
    std::shared_ptr<const settings> rules_;
    handle listener_;
};

class http_entry {
public:
    http_entry(entry host, value proxy, value config) {
        const auto port = config["vhostHTTPPort"].integer<std::uint16_t>();
        const auto https_port = config["vhostHTTPSPort"].integer<std::uint16_t>();
        if (port == 0 && config["vhostTLS"]["certificates"].elements().empty()) {
            throw failure("type [http] not supported when vhost http port is not set");
        }
        if (redirects_to_https(proxy) && https_port == 0) {
            throw failure("redirectToHTTPS not supported when vhost https port is not set");
        }
        std::ignore = header_rules(proxy); // Requests rely on their being valid.
        const auto domains = domains_of(proxy, config);
        auto locations = locations_of(proxy);
        if (domains.size() * locations.size() > most_routes_per_proxy) {
            throw failure("the domains and locations make more than 10000 routes");
        }
        const auto password = credentials_of(proxy);
        const auto terms = (redirects_to_https(proxy) ? "https:" : "") + password.as_terms();
        const auto only_for = proxy["routeByHTTPUser"].text();
        leases_ = lease_hosts(host, route_table, domains, only_for, locations, terms);
        if (!password.empty() && !locations.empty()) {
            std::ranges::transform(locations, locations.begin(), in_lower_case);
            locks_ = lease_hosts(host, locked_table, domains, only_for, locations, terms);
        }
        host.announce(public_addresses(domains, port != 0 ? port : https_port));
    }

private:
    std::vector<handle> leases_;
    std::vector<handle> locks_;
};

} // namespace
} // namespace culvert::http

CULVERT_PLUGIN(culvert::proxy_type<culvert::http::http_entry, culvert::http::http_service>("http"),
               culvert::front_type<culvert::http::http_front>("http"),
               culvert::front_type<culvert::http::tls_front>("http-tls"))
