#include "support/bytes.hpp"

#include <algorithm>
#include <cstring>

namespace culvert::test {

std::string from_hex(std::string_view digits) {
    std::string packed(digits);
    std::erase(packed, ' ');
    std::string bytes;
    for (std::size_t at = 0; at < packed.size(); at += 2) {
        bytes += static_cast<char>(std::stoi(packed.substr(at, 2), nullptr, 16));
    }
    return bytes;
}

std::string noise(std::size_t size, std::uint64_t seed) {
    std::string bytes(size + sizeof seed, '\0');
    char* const first = bytes.data();
    auto state = seed * 0x9e3779b97f4a7c15U;
    for (std::size_t at = 0; at < size; at += sizeof state) { // xorshift64
        state ^= state << 13U;
        state ^= state >> 7U;
        state ^= state << 17U;
        std::memcpy(first + at, &state, sizeof state);
    }
    bytes.resize(size);
    return bytes;
}

::testing::AssertionResult same_bytes(std::string_view got, std::string_view wanted) {
    if (got == wanted) {
        return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "got " << got.size() << " bytes for " << wanted.size()
           << ", which differ from offset " << std::ranges::mismatch(got, wanted).in1 - got.begin();
}

} // namespace culvert::test
