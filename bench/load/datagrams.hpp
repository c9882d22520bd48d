// Both ends of UDP echoes. Each datagram passes the kernel on its own, as those of separate senders
// do, but one system call moves many.
#pragma once

#include "crowd.hpp"

namespace culvert::load {

/// Returns each datagram to its sender.
std::unique_ptr<role> make_datagram_echo(event_loop& loop, std::uint16_t port);

/// Keeps a few datagrams in flight from one socket. One that is lost or very late is replaced, and
/// does not count. One that comes back changed ends the run.
std::unique_ptr<watcher> make_datagram_caller(crowd& group);

} // namespace culvert::load
