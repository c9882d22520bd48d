// STUN's Binding method (RFC 8489), with the second address of RFC 5780, for both of its ends.
#pragma once

#include "nat.hpp"

namespace xtcp::stun {

inline constexpr std::size_t id_size = 12;

struct reply {
    address mapped{};

    /// Where to ask again, to learn whether the mapping changes.
    std::optional<address> other;
};

[[nodiscard]] std::string request(std::string_view id);

/// Nothing unless `datagram` is the success response to the request `id`, which went to `asked`. A
/// server behind a NAT of its own names its inner IP, for which `other` then has the one asked.
[[nodiscard]] std::optional<reply> read_reply(std::string_view datagram, std::string_view id,
                                              const address& asked);

/// The response to a request that came from `peer` to `own`. Empty for any other datagram, and for
/// a request that demands more, such as an answer from elsewhere.
[[nodiscard]] std::string answer(std::string_view datagram, const address& peer, const address& own,
                                 std::uint16_t other_port);

} // namespace xtcp::stun
