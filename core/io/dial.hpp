// Outgoing TCP connections.
#pragma once

#include "io/task.hpp"

#include <culvert/net.hpp>

namespace culvert::io {

/// Looks the host up afresh, and tries its addresses in turn. Throws `failure`.
task<stream> dial(tcp_options options);

} // namespace culvert::io
