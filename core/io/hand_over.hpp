// Sending a stream to another loop. A bare socket moves there; any other stream stays where it
// is and is relayed through a pipe.
#pragma once

#include "io/loop.hpp"

#include <culvert/receiver.hpp>

namespace culvert::io {

/// Calls `receiver` with the stream on `there`: at once, if that is the current loop.
void hand_over(stream moving, loop& there, stream_handler receiver);

} // namespace culvert::io
