// The host's side of abi/threads.h.
#pragma once

#include <culvert/abi/threads.h>

namespace culvert::io {

[[nodiscard]] const culvert_threads& threads_table() noexcept;

} // namespace culvert::io
