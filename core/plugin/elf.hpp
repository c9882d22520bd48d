// Reads a section out of a shared object as plain data, so that none of the object's code runs.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace culvert::plugin {

/// Empty if there is no such section. Throws `failure` if the file is not a whole shared object
/// for this machine, or if the section has more than `size_limit` bytes.
[[nodiscard]] std::optional<std::string>
read_section(const std::string& path, std::string_view name, std::size_t size_limit);

} // namespace culvert::plugin
