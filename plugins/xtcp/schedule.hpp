// The probes that an end sends to carry out its orders.
#pragma once

#include "messages.hpp"

namespace xtcp {

struct shot {
    milliseconds at{};      ///< From the arrival of the orders.
    std::size_t socket = 0; ///< 0 is the one that asked the STUN server.
    address to{};
};

inline constexpr std::size_t most_shots = 4096;

/// How long a sender tries IPv6 alone, if both ends have it.
inline constexpr milliseconds ipv6_head_start{150};

/// In the order of their times.
[[nodiscard]] std::vector<shot> schedule_for(const orders& given, const whereabouts& own,
                                             const whereabouts& peer, std::uint32_t seed);

} // namespace xtcp
