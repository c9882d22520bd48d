// Reed-Solomon repair underneath QUIC, between two Culverts on a long link that loses packets.
//
// ngtcp2's BBR takes any loss for congestion, and at 2% it keeps slowing down. So a group of
// packets is followed by a few of parity, and the receiver rebuilds what is missing before the
// sender would call it lost. Nothing here is trusted: a rebuilt packet must pass QUIC's own checks.
//
//   data:    packet, 0x01    | group, index, 0,          mark
//   parity:  a sum of those  | group, row,   group size, mark
//
// Neither end keeps packets. Both add them to the same sums, and the difference is what was lost.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace culvert::quic {

using packet_handler = std::function<void(std::string_view)>;

inline constexpr std::size_t largest_group = 64;
inline constexpr std::size_t most_parity = 4;

/// What a packet in a group grows by, and the most that it may then have.
inline constexpr std::size_t repair_overhead = 8;
inline constexpr std::size_t largest_in_group = 1472;

using parity_sums = std::array<std::array<char, largest_in_group>, most_parity>;

class parity_maker {
public:
    /// Of the group that is open.
    [[nodiscard]] std::size_t size() const noexcept { return size_; }

    /// Fills in the last `repair_overhead` bytes, which follow the packet.
    void add(std::span<char> datagram);

    /// Ends the group. One so small that parity would cost over a fifth gets none.
    void finish(const packet_handler& send);

private:
    std::unique_ptr<parity_sums> sums_;
    std::size_t longest_ = 0;
    std::uint8_t size_ = 0;
    std::uint8_t group_ = 0;
};

class repairer {
public:
    [[nodiscard]] static bool is_in_a_group(std::string_view datagram) noexcept;

    /// For such a datagram. Hands out its packet, and any that it lets be rebuilt.
    void add(std::string_view datagram, const packet_handler& deliver);

private:
    struct group {
        std::uint8_t number = 0;
        parity_sums sums{};
        std::bitset<largest_group> packets;
        std::bitset<most_parity> rows;
        std::size_t size = 0; ///< Known from parity, as is the length of the sums.
        std::size_t length = 0;
    };

    void rebuild(const packet_handler& deliver);

    std::unique_ptr<group> open_;
};

} // namespace culvert::quic
