// A connection's way to its peer: a socket that was dialed, accepted or handed over.
#pragma once

#include <culvert/datagram.hpp>

namespace culvert::quic {

class connection;

/// For a transfer at the speed of a long link, whose packets come in bursts.
inline constexpr std::uint32_t socket_buffer_size = 4 << 20;

class outlet : pinned {
public:
    virtual ~outlet() = default;

    [[nodiscard]] virtual udp_socket& socket() noexcept = 0;
    virtual void deliver_to(connection& receiver) = 0;

    /// Whether the peer's address may change. If not, only datagrams from that address count.
    [[nodiscard]] virtual bool follows_peer() const noexcept { return false; }

    /// The peer has moved. False if it cannot be reached there.
    virtual bool follow(const datagram& /*path*/) { return false; }

    /// The connection ids by which the peer may address us.
    virtual void add_id(std::string_view /*id*/) {}
    virtual void remove_id(std::string_view /*id*/) {}

    virtual void on_established() {}

    /// What we send goes unanswered.
    virtual void on_silence() {}

protected:
    outlet() = default;
};

} // namespace culvert::quic
