// Looking at what a new connection sends first, in order to decide who gets it.
#pragma once

#include "io/task.hpp"

#include <culvert/stream.hpp>

#include <functional>

namespace culvert::io {

inline constexpr std::size_t most_first_bytes = 16 << 10;

/// Shows `is_enough` ever more of a socket's first bytes, until it says so or there are
/// `most_first_bytes`. Returns them, and leaves them in the socket. Throws `failure`, also when
/// that takes ten seconds.
task<std::string> preview_until(stream& from, std::function<bool(std::string_view)> is_enough);

} // namespace culvert::io
