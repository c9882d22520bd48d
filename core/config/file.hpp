// From a config file to its document: the bytes are checked as text, and a format is chosen.
#pragma once

#include "config/document.hpp"
#include "plugin/catalog.hpp"

namespace culvert::config {

/// Throws `failure` if the file cannot be read or is not well formed.
[[nodiscard]] node read_file(const std::string& path, const plugin::catalog& formats);

} // namespace culvert::config
