// `culvert plugins list`, `check` and `try`. Each returns the exit status.
#pragma once

#include "plugin/catalog.hpp"

namespace culvert::cli {

[[nodiscard]] int list_plugins(const plugin::catalog& plugins, bool json);

/// Puts a file through all that a reload would, and prints what it provides or why it is refused.
[[nodiscard]] int check_plugin(const std::string& file, const std::string& bundled_plugins,
                               const std::string& trial_program);

/// The child process of a trial.
[[nodiscard]] int try_plugin();

} // namespace culvert::cli
