// The `udp` proxy type: a public port whose datagrams all travel over one work connection. The two
// ends of that are in the SDK, in culvert/udp/.

#include <culvert/front.hpp>
#include <culvert/udp/local_side.hpp>
#include <culvert/udp/public_side.hpp>

#include <optional>

namespace {

namespace udp = culvert::udp;

/// frpc closes a work connection that overtakes the answer to its NewProxy.
constexpr auto head_start_for_frpc = std::chrono::milliseconds(200);

template <class Half>
const udp::codec& codec_for_peer_of(Half host) noexcept {
    return host.peer_has(udp::binary_extension) ? udp::binary_codec() : udp::json_codec();
}

class udp_entry {
public:
    udp_entry(culvert::entry host, culvert::value proxy, culvert::value config)
        : losses_(proxy["name"].text(),
                  [host](std::string_view name, std::uint64_t by) { host.count(name, by); }) {
        culvert::udp_options options{.host = culvert::public_host(config),
                                     .receive_buffer = udp::socket_buffer_size,
                                     .send_buffer = udp::socket_buffer_size};
        culvert::udp_socket socket;
        const auto bind = [&](std::uint16_t number) -> std::uint16_t {
            culvert_error ignored{};
            options.port = number;
            socket = culvert::udp_socket(options, ignored);
            return socket ? socket.local().port : 0;
        };
        port_ = host.lease_port("udp", proxy["remotePort"].integer<std::uint16_t>(), bind);
        host.announce(":" + std::to_string(port_.number));

        const auto& format = codec_for_peer_of(host);
        users_.emplace(std::move(socket), format, udp::limits::from(config), losses_,
                       [host](culvert::outcome_handler on_work) {
                           return host.request_work({}, std::move(on_work));
                       });
        if (!format.is_extended()) {
            users_->hold_off(head_start_for_frpc);
        }
    }

private:
    udp::tally losses_;
    culvert::public_port port_;
    std::optional<udp::public_side> users_;
};

class udp_service {
public:
    udp_service(culvert::service host, culvert::value proxy)
        : host_(host), settings_(udp::local_settings::from(proxy, host.config())) {}

    void serve(culvert::stream work, const culvert::endpoints& /*user*/) const {
        udp::serve_locally(host_, settings_, codec_for_peer_of(host_), std::move(work));
    }

private:
    culvert::service host_;
    udp::local_settings settings_;
};

} // namespace

CULVERT_PLUGIN(culvert::proxy_type<udp_entry, udp_service>("udp"))
