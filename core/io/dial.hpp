// Outgoing TCP connections, and the lookups that come before any dial.
#pragma once

#include "io/system.hpp"
#include "io/task.hpp"

#include <culvert/net.hpp>

namespace culvert::io {

/// What RFC 8305 gives one address before the next is tried beside it.
inline constexpr std::chrono::milliseconds address_head_start{250};

/// The kernel takes the unspecified address to mean loopback, and answers come from there.
[[nodiscard]] address really_reached(address target) noexcept;

/// A name's addresses in the order to try them: the resolver's, with IPv6 and IPv4 in turns.
/// Throws `failure`.
task<std::vector<socket_address>> look_up(std::string host, std::uint16_t port,
                                          clock::duration timeout);

/// Looks the host up afresh, and races its addresses. Throws `failure`.
task<stream> dial(tcp_options options);

} // namespace culvert::io
