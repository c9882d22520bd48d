#include "tls_front.hpp"

#include "admission.hpp"
#include "h2.hpp"
#include "http1.hpp"

#include <culvert/client_hello.hpp>
#include <culvert/front.hpp>
#include <culvert/log.hpp>
#include <culvert/vhost.hpp>

namespace culvert::http {
namespace {

constexpr std::chrono::seconds handshake_patience{30};

/// An `https` proxy has the name, so its users' TLS is not ours to end.
bool passes_through(std::string_view host) {
    return has_host("https", host);
}

/// Owns a connection until its handshake is done.
class tls_handshake : loose_object {
public:
    tls_handshake(stream secured, entrance way_in)
        : user_(std::move(secured)), way_in_(std::move(way_in)) {
        user_.on_ready(bind<&tls_handshake::advance>(this));
        deadline_.start(handshake_patience);
    }

    void advance(std::uint32_t /*events*/ = 0) {
        const auto result = user_.handshake();
        if (result == CULVERT_AGAIN) {
            return;
        }
        if (result == CULVERT_FAILED) {
            write_log(CULVERT_DEBUG,
                      "https user " + to_text(user_.peer()) + ": " + user_.why_cut());
        } else if (user_.fact(CULVERT_FACT_ALPN) == "h2") {
            serve_h2(std::move(user_), std::move(way_in_));
        } else {
            serve_http1(std::move(user_), std::move(way_in_));
        }
        leave();
    }

private:
    ~tls_handshake() = default;

    void leave() { delete this; }

    stream user_;
    entrance way_in_;
    timer deadline_{bind<&tls_handshake::leave>(this)};
    handle shutdown_ = watch_shutdown(bind<&tls_handshake::leave>(this));
};

} // namespace

tls_front::tls_front(value config)
    : rules_(std::make_shared<const settings>(config)), sites_(config["vhostTLS"]["certificates"]),
      shares_control_port_(rules_->https_port == config["bindPort"].integer()) {
    const auto place = public_tcp_options(config, rules_->https_port);
    if (place.port == 0) {
        throw failure("vhostTLS.certificates needs vhostHTTPSPort");
    }
    listener_ = listen_tcp_for(
        place, [this](std::string_view first_bytes) { return claim(first_bytes); },
        [this](stream user, std::string_view hello) { accept(std::move(user), hello); });
    write_log(CULVERT_INFO,
              "http service listen with TLS on " + host_and_port(place.host, place.port));
}

/// A client may dial a name that a certificate covers. Culvert says what it is by ALPN. frpc
/// offers no protocol, and is told from a user who offers none by the name's having no proxy.
port_claim tls_front::claim(std::string_view first_bytes) const {
    const auto hello = scan_client_hello(first_bytes);
    if (hello.state != hello_state::done) {
        return hello.state == hello_state::incomplete ? port_claim::needs_more : port_claim::none;
    }
    const auto host = canonical_host(hello.server_name);
    const bool is_client =
        hello.offers(CULVERT_ALPN) ||
        (shares_control_port_ && hello.protocols.empty() && !has_host(route_table, host, {}, "/"));
    return !is_client && sites_.find(host) && !passes_through(host) ? port_claim::sure
                                                                    : port_claim::none;
}

void tls_front::accept(stream user, std::string_view first_bytes) const {
    const auto host = canonical_host(scan_client_hello(first_bytes).server_name);
    const auto site = sites_.find(host);
    if (!site) {
        return; // As the last resort for a hello that is too long.
    }
    // Browsers send requests for any name in the certificate down a connection that they have.
    const entrance way_in{.rules = rules_, .serves = [site](std::string_view asked) {
                              return site->covers(asked) && !passes_through(asked);
                          }};
    const auto shake_hands = [site, way_in](stream socket) {
        (new tls_handshake(site->accept(std::move(socket)), way_in))->advance();
    };
    if (const auto proxy = foresee_host(route_table, host, {}, "/")) {
        proxy.move_home(std::move(user), shake_hands);
    } else {
        shake_hands(std::move(user));
    }
}

} // namespace culvert::http
