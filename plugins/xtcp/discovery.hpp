// Finding a socket's addresses: on this machine, and as two STUN servers see them.
#pragma once

#include "nat.hpp"

#include <culvert/datagram.hpp>
#include <culvert/loop.hpp>
#include <culvert/value.hpp>

namespace xtcp {

/// Those to ask, in order, given a client's config and the port that its server has named, if any.
[[nodiscard]] std::vector<host_port> stun_servers(culvert::value config,
                                                  std::uint16_t servers_port);

/// Up to 10 of IPv4 and 4 of IPv6, with that port. None is loopback or link-local.
[[nodiscard]] std::vector<address> own_addresses(std::uint16_t port);

class discovery : culvert::pinned {
public:
    /// Gets two mapped addresses, or none and the reason. It may destroy the discovery.
    using handler = std::function<void(std::vector<address>, std::string)>;

    /// Watches `socket`, which outlives this, until it calls back. `servers` has one or more.
    discovery(culvert::udp_socket& socket, std::vector<host_port> servers, handler on_done);

    /// For the socket.
    void on_datagrams(std::span<const culvert::datagram> batch);
    static void on_socket_events(std::uint32_t /*events*/) noexcept {}

private:
    void look_up();
    void ask(const address& server);
    void repeat();
    void give_up_on_server(std::string_view reason);
    void finish();

    culvert::udp_socket* socket_;
    std::vector<host_port> servers_; ///< The one being asked is first.
    handler on_done_;
    culvert::handle lookup_;
    address asked_{};
    std::string id_; ///< Empty during a lookup.
    int repeats_ = 0;
    std::vector<address> mapped_;
    std::string reasons_;
    culvert::timer timer_{culvert::bind<&discovery::repeat>(this)};
};

} // namespace xtcp
