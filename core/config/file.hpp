// From a config file to its document: the bytes are checked as text, and a format is chosen.
#pragma once

#include "config/config.hpp"
#include "config/document.hpp"

namespace culvert::config {

/// Throws `failure` if the file cannot be read or is not well formed.
[[nodiscard]] node read_file(const load_options& options, const plugin::catalog& formats);

} // namespace culvert::config
