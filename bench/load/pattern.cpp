#include "pattern.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <string>
#include <vector>

namespace culvert::load {
namespace {

// Longer than Snappy's 64 KiB block, and prime, so that no lost run of whole frames goes unseen.
constexpr std::size_t period = 65537;

// One chunk longer than the period, so that a chunk from any position is contiguous.
std::vector<std::byte> make_pattern() {
    std::vector<std::byte> result(period + chunk_size);
    std::mt19937 random; // NOLINT(cert-msc*): load and backend must make the same pattern.
    for (std::size_t i = 0; i < result.size(); ++i) {
        result[i] = i < period ? static_cast<std::byte>(random()) : result[i - period];
    }
    return result;
}

} // namespace

bytes pattern_at(std::uint64_t position, std::size_t size) {
    static const std::vector<std::byte> pattern = make_pattern();
    return bytes(pattern).subspan(position % period, std::min(size, chunk_size));
}

void check_all(bytes data, std::uint64_t position) {
    if (std::memcmp(data.data(), pattern_at(position).data(), data.size()) != 0) {
        throw std::runtime_error("wrong bytes arrived near position " + std::to_string(position));
    }
}

void check_ends(bytes data, std::uint64_t position) {
    const std::size_t end_size = std::min<std::size_t>(data.size(), 64);
    check_all(data.first(end_size), position);
    check_all(data.last(end_size), position + data.size() - end_size);
}

} // namespace culvert::load
