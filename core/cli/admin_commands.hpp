// The commands that call the admin API of the server or client that a config file describes.
#pragma once

#include "config/config.hpp"

#include <chrono>

namespace culvert::cli {

struct admin_options {
    config::load_options config;
    bool dry_run = false;
    bool json = false; ///< Print the answer as it came.
    std::chrono::milliseconds timeout = std::chrono::seconds(30);
};

/// Each prints its outcome, failures too, and returns the exit status.
[[nodiscard]] int reload_command(const admin_options& options);
[[nodiscard]] int status_command(const admin_options& options);
[[nodiscard]] int stop_command(const admin_options& options);

} // namespace culvert::cli
