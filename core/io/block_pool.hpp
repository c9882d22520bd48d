// The blocks behind every buffer. Each thread keeps a few of each size, so that moving a chunk
// takes no lock and reuses memory that is still in the cache.
#pragma once

#include <cstddef>

namespace culvert::io {

/// At least `*size` bytes; `*size` becomes the block's real size.
[[nodiscard]] char* borrow_block(std::size_t* size);

/// Any thread may give a block back.
void give_back_block(char* block, std::size_t size) noexcept;

} // namespace culvert::io
