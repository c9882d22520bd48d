// What each command does.
#pragma once

#include "cli/arguments.hpp"

namespace culvert::cli {

/// Returns the exit status. As in frp, what stops a start goes to standard output.
[[nodiscard]] int execute(const invocation& command) noexcept;

} // namespace culvert::cli
