// The `sudp` proxy type: a UDP service with no public port. Its visitor is the users' end of a UDP
// tunnel (culvert/udp/), and the server only copies bytes. So either end may be frpc without the
// other knowing, and both speak frp's messages.

#include <culvert/udp/local_side.hpp>
#include <culvert/udp/public_side.hpp>
#include <culvert/visitor.hpp>

namespace {

namespace udp = culvert::udp;

culvert::value with_udp_keys(culvert::value config) {
    if (!config["udpMaxFlows"].present()) {
        throw culvert::failure("sudp takes its limits from the udp plugin, which is not installed");
    }
    return config;
}

culvert::udp_socket socket_for_users(culvert::value definition) {
    return culvert::udp_socket({.host = definition["bindAddr"].text(),
                                .port = definition["bindPort"].integer<std::uint16_t>(),
                                .receive_buffer = udp::socket_buffer_size,
                                .send_buffer = udp::socket_buffer_size});
}

class sudp_visitor {
public:
    sudp_visitor(culvert::visitor host, culvert::value definition, culvert::value config)
        : losses_(definition["name"].text(),
                  [host](std::string_view name, std::uint64_t by) { host.count(name, by); }),
          users_(
              socket_for_users(definition), udp::widening_json_codec(),
              udp::limits::from(with_udp_keys(config)), losses_,
              [host](culvert::outcome_handler on_leg) { return connect(host, std::move(on_leg)); }),
          logins_(host.session().watch(culvert::bind<&sudp_visitor::on_message>(this))) {}

private:
    static culvert::handle connect(culvert::visitor host, culvert::outcome_handler on_leg) {
        return host.connect(
            [host, tell = std::move(on_leg)](culvert::stream leg, std::string_view reason) {
                tell(leg ? host.count_traffic(std::move(leg)) : culvert::stream(), reason);
            });
    }

    /// A leg never ends by itself, and would stay with the last server under the last identity.
    void on_message(std::uint8_t type, culvert_text /*body*/) {
        if (type == CULVERT_LOGGED_IN) {
            users_.hang_up("the client has logged in anew");
        }
    }

    udp::tally losses_;
    udp::public_side users_;
    culvert::handle logins_;
};

class sudp_service {
public:
    sudp_service(culvert::service host, culvert::value proxy)
        : host_(host), settings_(udp::local_settings::from(proxy, with_udp_keys(host.config()))) {}

    void serve(culvert::stream work, const culvert::endpoints& /*user*/) const {
        udp::serve_locally(host_, settings_, udp::widening_json_codec(), std::move(work));
    }

private:
    culvert::service host_;
    udp::local_settings settings_;
};

} // namespace

CULVERT_PLUGIN(culvert::proxy_type<culvert::private_entry, sudp_service>("sudp"),
               culvert::visitor_type<sudp_visitor>("sudp"))
