// The host's side of abi/datagram.h.
#pragma once

#include <culvert/abi/datagram.h>

namespace culvert::io {

[[nodiscard]] const culvert_datagrams& datagram_table() noexcept;

} // namespace culvert::io
