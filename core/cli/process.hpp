// The life of a running server or client: its loops, its signals and its exit.
#pragma once

#include "config/config.hpp"

namespace culvert::cli {

/// Runs until a signal or a fatal failure, and returns the exit status. Throws if it cannot start.
[[nodiscard]] int run_end(const config::load_options& source,
                          std::shared_ptr<const config::configuration> config);

} // namespace culvert::cli
