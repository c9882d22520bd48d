// The log's file. Today's lines are always under the name that was configured, where `tail -F`
// looks for them; earlier days move to NAME.YYYY-MM-DD.EXT.
#pragma once

#include <spdlog/common.h>

namespace culvert::log {

/// Not safe for several threads at once. Throws if the file cannot be opened.
[[nodiscard]] spdlog::sink_ptr make_file_sink(const std::string& path, std::uint16_t days_kept);

} // namespace culvert::log
