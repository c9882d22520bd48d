// JSON with comments: the one format that is built in. It has the shape of a plugin's.
#pragma once

#include <culvert/abi/format.h>

namespace culvert::config {

[[nodiscard]] const culvert_format& json_format();

} // namespace culvert::config
