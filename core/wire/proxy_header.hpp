// The PROXY protocol's headers, which tell a local service who its user is.
#pragma once

#include <culvert/address.hpp>

namespace culvert::wire {

// A source with port 0 is unknown, and the header says so. If only one address is IPv6, both are
// given as IPv6.

[[nodiscard]] std::string proxy_header_v1(const address& source, const address& destination);
[[nodiscard]] std::string proxy_header_v2(const address& source, const address& destination);
[[nodiscard]] std::string proxy_header_v2_datagram(const address& source,
                                                   const address& destination);

} // namespace culvert::wire
