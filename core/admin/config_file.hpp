// The config file as text, for `/api/config`. The disk is touched off the loop.
#pragma once

#include "config/config.hpp"
#include "io/task.hpp"

namespace culvert::admin {

/// A larger file would not load.
inline constexpr std::size_t config_size_limit = config::size_limit_mib << 20U;

/// Throws `failure`.
io::task<std::string> read_config_file(std::string path);

/// A reader, or a crash, finds all of the old text or all of the new. The file keeps its mode and
/// owner, and a symbolic link to it stays one. Throws `failure`, and has then changed nothing.
io::task<> replace_config_file(std::string path, std::string content);

} // namespace culvert::admin
