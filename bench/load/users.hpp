// What one user of the tunnel does. A connection that ends, or carries a wrong byte, ends the run.
#pragma once

#include "crowd.hpp"

namespace culvert::load {

/// Sends to a sink. Its work is the bytes sent; only the sink knows how many have arrived.
std::unique_ptr<watcher> make_uploader(crowd& group);

/// Receives from a source.
std::unique_ptr<watcher> make_downloader(crowd& group);

/// Receives a source's first bytes, then stops reading.
std::unique_ptr<watcher> make_stalled_downloader(crowd& group);

/// Has one message after another echoed on one connection.
std::unique_ptr<watcher> make_repeating_caller(crowd& group);

/// Has each message echoed on a new connection.
std::unique_ptr<watcher> make_reconnecting_caller(crowd& group);

/// Has one message echoed, then holds the connection.
std::unique_ptr<watcher> make_idle_caller(crowd& group);

} // namespace culvert::load
