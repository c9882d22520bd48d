// Writing to the host's log.
#pragma once

#include <culvert/abi/log.h>
#include <culvert/base.hpp>

namespace culvert {

inline void write_log(culvert_level level, std::string_view message) noexcept {
    host_table<culvert_log>(CULVERT_LOG_ID).write(level, text(message));
}

} // namespace culvert
