// Process signals, delivered on the current loop.
#pragma once

#include <culvert/base.hpp>

#include <functional>
#include <initializer_list>

namespace culvert::io {

/// Calls `on_signal` for each of these signals that arrives, until the handle is released.
/// Call it before other threads start: they inherit the mask that keeps the signals for us.
[[nodiscard]] handle catch_signals(std::initializer_list<int> numbers,
                                   std::function<void(int)> on_signal);

} // namespace culvert::io
