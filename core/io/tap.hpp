// Streams that pass everything on as it is, and do one thing on the side.
#pragma once

#include "io/relay.hpp"

namespace culvert::io {

/// Counts a work connection that no relay counts.
[[nodiscard]] stream with_counters(stream tunnel, std::shared_ptr<traffic> counted);

/// Sends one byte ahead of all else, when it is first read, written or shut down. So the peer
/// learns whether anybody took the stream up before it was closed.
[[nodiscard]] stream with_sign_of_use(stream lower);

} // namespace culvert::io
