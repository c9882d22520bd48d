#include "io/block_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <vector>

namespace culvert::io {
namespace {

constexpr std::size_t smallest_block = 256;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kept_per_size = 0; // Reuse would hide a use after free.
#else
constexpr std::size_t kept_per_size = 1 << 20;
#endif

struct block_deleter {
    void operator()(char* block) const noexcept { ::operator delete(block); }
};
using owned_block = std::unique_ptr<char, block_deleter>;

std::vector<owned_block>& spares_of(std::size_t size) {
    thread_local std::array<std::vector<owned_block>, 64> spares;
    return spares.at(static_cast<std::size_t>(std::countr_zero(size)));
}

} // namespace

char* borrow_block(std::size_t* size) {
    *size = std::bit_ceil(std::max(*size, smallest_block));
    auto& spares = spares_of(*size);
    if (spares.empty()) {
        return static_cast<char*>(::operator new(*size));
    }
    auto* block = spares.back().release();
    spares.pop_back();
    return block;
}

void give_back_block(char* block, std::size_t size) noexcept {
    owned_block owned(block);
    if (auto& spares = spares_of(size); (spares.size() + 1) * size <= kept_per_size) {
        spares.push_back(std::move(owned));
    }
}

} // namespace culvert::io
