// The endless, incompressible byte sequence that every stream carries. A receiver that knows its
// position knows what must come next, so lost, repeated and misrouted bytes all show.
#pragma once

#include "socket.hpp"

#include <cstdint>

namespace culvert::load {

/// Returns `size` bytes from `position` on, or `chunk_size` if that is less.
bytes pattern_at(std::uint64_t position, std::size_t size = chunk_size);

/// Throws unless `data` is the pattern at `position`.
void check_all(bytes data, std::uint64_t position);

/// Compares only the two ends of `data`: enough to catch a gap, without a second pass over bulk.
void check_ends(bytes data, std::uint64_t position);

} // namespace culvert::load
