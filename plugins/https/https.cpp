// The `https` proxy type. Its front reads the name in a user's TLS hello, which stays in the
// stream, and forwards the connection to the proxy that has leased that name.

#include <culvert/client_hello.hpp>
#include <culvert/front.hpp>
#include <culvert/log.hpp>
#include <culvert/net.hpp>
#include <culvert/vhost.hpp>

namespace culvert::https {
namespace {

constexpr std::string_view table = "https";

enum class alert : std::uint8_t { handshake_failure = 40, unrecognized_name = 112 };

std::uint16_t port_in(value config) {
    return config["vhostHTTPSPort"].integer<std::uint16_t>();
}

/// On a port that is shared with `bindPort`, a hello may be a client's. Culvert says so by ALPN,
/// and frpc names no host when it dials an address: no proxy, not even one for "*", takes those.
port_claim claim_hello(std::string_view first_bytes) {
    const auto hello = scan_client_hello(first_bytes);
    if (hello.state != hello_state::done) {
        return hello.state == hello_state::incomplete ? port_claim::needs_more : port_claim::none;
    }
    const bool may_be_client = hello.server_name.empty() || hello.offers(CULVERT_ALPN);
    return !may_be_client && has_host(table, canonical_host(hello.server_name))
               ? port_claim::sure
               : port_claim::last_resort;
}

void turn_away(stream user, alert reason, const std::string& explanation) {
    write_log(CULVERT_DEBUG, "https user " + to_text(user.peer()) + ": " + explanation);
    const std::array<char, 7> fatal_alert{0x15, 3, 1, 0, 2, 2, static_cast<char>(reason)};
    std::ignore = user.write({fatal_alert.data(), fatal_alert.size()});
    user.finish();
}

void route_user(stream user, std::string_view first_bytes) {
    const auto hello = scan_client_hello(first_bytes);
    const auto host = canonical_host(hello.server_name);
    if (hello.state != hello_state::done) {
        turn_away(std::move(user), alert::handshake_failure, "the hello is too long");
    } else if (const auto proxy = find_host(table, host)) {
        proxy.forward(std::move(user));
    } else {
        turn_away(std::move(user), alert::unrecognized_name,
                  "no route for [" + host.substr(0, longest_domain) + "]");
    }
}

class hello_front {
public:
    explicit hello_front(value config) {
        const auto place = public_tcp_options(config, port_in(config));
        listener_ = listen_tcp_for(place, claim_hello, route_user);
        write_log(CULVERT_INFO, "https service listen on " + host_and_port(place.host, place.port));
    }

private:
    handle listener_;
};

class named_entry {
public:
    named_entry(entry host, value proxy, value config) {
        if (port_in(config) == 0) {
            throw failure("type [https] not supported when vhost https port is not set");
        }
        const auto domains = domains_of(proxy, config);
        leases_ = lease_hosts(host, table, domains);
        host.announce(public_addresses(domains, port_in(config)));
    }

private:
    std::vector<handle> leases_;
};

} // namespace
} // namespace culvert::https

CULVERT_PLUGIN(culvert::proxy_type<culvert::https::named_entry>("https"),
               culvert::front_type<culvert::https::hello_front>("https"))
