// Listeners that share one socket, and take its connections by their first bytes. That is how one
// port serves clients and virtual hosts. `listen_for` in abi/net.h has the rules.
#pragma once

#include <culvert/net.hpp>

namespace culvert::io {

/// Without `claims`, this is the one listener that takes what no other is sure of. Throws
/// `failure`.
[[nodiscard]] handle share_listener(const tcp_options& options, port_claimer claims,
                                    claimed_handler on_accept);

} // namespace culvert::io
