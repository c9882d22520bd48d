// The server's own STUN service. It has two ports, each of which names the other, so that a client
// can tell whether its NAT's mapping depends on where it sends to.
#pragma once

#include <culvert/datagram.hpp>
#include <culvert/loop.hpp>
#include <culvert/value.hpp>

namespace xtcp {

class stun_front : culvert::pinned {
public:
    explicit stun_front(culvert::value config);

private:
    struct port {
        stun_front* whole = nullptr;
        culvert::udp_socket socket;
        std::uint16_t other = 0;

        void on_datagrams(std::span<const culvert::datagram> batch);
        static void on_socket_events(std::uint32_t /*events*/) noexcept {}
    };

    /// A source address can be forged, so no network is sent much.
    [[nodiscard]] bool may_answer(const culvert::address& peer);

    std::array<port, 2> ports_;
    std::array<std::uint16_t, 4096> answered_{}; ///< In this second, by a hash of the network.
    culvert::clock::time_point second_ends_;
};

} // namespace xtcp
