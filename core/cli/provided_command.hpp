// Running a command that a plugin provides (abi/command.h).
#pragma once

#include "config/config.hpp"

namespace culvert::cli {

/// `words` start with its name. Returns the exit status, or throws `failure`.
[[nodiscard]] int run_provided_command(const config::load_options& source,
                                       const std::vector<std::string>& words);

} // namespace culvert::cli
