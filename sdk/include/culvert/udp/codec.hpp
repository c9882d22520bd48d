// How users' datagrams are written on a work connection. Link culvert::udp for all in this folder.
//
//     user ─▶ public_side ─▶ link ══ work connection ══▶ link ─▶ local side ─▶ local service
//             one socket                                         a socket for each user
#pragma once

#include <culvert/abi/proxy.h>
#include <culvert/buffer.hpp>

namespace culvert::udp {

/// The extension by which two Culverts agree on `binary_codec`.
inline constexpr std::string_view binary_extension = "binary-datagrams";

/// A datagram from a user, or for one.
struct packet {
    culvert_endpoints user{}; ///< `source` is the user, in either direction.
    std::string_view zone;    ///< frp's name for the interface of a link-local user.
    std::string_view payload;
};

enum class frame_kind : std::uint8_t {
    packet,
    ping,
    mark,       ///< Asks for a receipt, which shows how long the packets before it have queued.
    receipt,    ///< For the oldest mark that had none.
    invitation, ///< Packets are welcome as datagrams beside the stream too.
    offer,      ///< The sender also reads what the `wider` codec writes.
    unknown,    ///< Well-formed, and of no use here.
    invalid,
};

/// Stateless, so any loop may use one.
class codec : pinned {
public:
    /// Whether frames have the address that the user asked, and include marks and receipts.
    [[nodiscard]] virtual bool is_extended() const noexcept = 0;

    /// For larger packets, toward a peer that has made an offer. Null if there is none.
    [[nodiscard]] virtual const codec* wider() const noexcept { return nullptr; }

    /// Appends a frame. False, with nothing appended, if the peer could not take one so large.
    [[nodiscard]] virtual bool encode(const packet& outgoing, buffer& to) const = 0;

    /// A ping, a mark, a receipt, an invitation or an offer.
    [[nodiscard]] virtual std::string_view signal(frame_kind kind) const noexcept = 0;

    /// The size of the frame that `bytes` begin, or of its header until that is whole. 0 if they
    /// begin none.
    [[nodiscard]] virtual std::size_t frame_size(std::string_view bytes) const noexcept = 0;

    /// The texts of `into` point into `frame`, or into the room of `scratch`, which stays empty.
    [[nodiscard]] virtual frame_kind decode(std::string_view frame, packet& into,
                                            buffer& scratch) const = 0;

protected:
    codec() = default;
    ~codec() = default;
};

/// frp's UDPPacket and Ping messages.
[[nodiscard]] const codec& json_codec() noexcept;

/// The same for a peer that may or may not be frp. Its `wider` holds any datagram.
[[nodiscard]] const codec& widening_json_codec() noexcept;

/// A kind (1 byte), the payload's size (2), and for a packet two addresses and the payload.
[[nodiscard]] const codec& binary_codec() noexcept;

} // namespace culvert::udp
