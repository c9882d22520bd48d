// The three ways to a connection, as culvert/transport.hpp asks for them. Each gives a carrier
// whose handshake the host then awaits.
#pragma once

#include <culvert/datagram.hpp>
#include <culvert/receiver.hpp>
#include <culvert/value.hpp>

namespace culvert::quic {

struct transport {
    static handle listen(value config, stream_handler on_accept);
    static handle dial(value config, outcome_handler on_dialed);
    static handle adopt(value config, culvert_side side, udp_socket socket, const address& peer,
                        outcome_handler on_connected);
};

} // namespace culvert::quic
