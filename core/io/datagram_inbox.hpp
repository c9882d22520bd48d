// Receiving datagrams in batches. A thread has one inbox for all of its sockets, so a socket holds
// no buffer, and only the pages that datagrams have reached are resident.
#pragma once

#include "io/datagram_port.hpp"

namespace culvert::io {

struct received_datagrams {
    std::span<const datagram> batch; ///< Lasts until this thread receives again.
    int error = 0;                   ///< From ICMP, about something sent earlier.
    bool drained = false;
};

/// One system call. What the kernel has joined (GRO) is split again. Updates `from.dropped`.
[[nodiscard]] received_datagrams receive_datagrams(datagram_port& from);

} // namespace culvert::io
