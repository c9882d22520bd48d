// Telling connections that the process has begun to shut down, so that idle ones can close.
#pragma once

#include <culvert/base.hpp>
#include <culvert/callback.hpp>

namespace culvert::io {

/// As in abi/loop.h.
[[nodiscard]] handle watch_shutdown(callback<> on_shutdown);

/// Any thread may call it.
void announce_shutdown();

} // namespace culvert::io
