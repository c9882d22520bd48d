// Unsigned integers in wire formats, at any alignment.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>

namespace culvert {

template <std::endian Order, std::unsigned_integral T>
[[nodiscard]] T load(const char* from) noexcept {
    std::array<char, sizeof(T)> bytes{};
    std::copy_n(from, bytes.size(), bytes.begin());
    if constexpr (Order != std::endian::native) {
        std::ranges::reverse(bytes);
    }
    return std::bit_cast<T>(bytes);
}

template <std::endian Order, std::unsigned_integral T>
void store(char* to, T value) noexcept {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if constexpr (Order != std::endian::native) {
        std::ranges::reverse(bytes);
    }
    std::ranges::copy(bytes, to);
}

template <class T>
inline constexpr auto load_big = load<std::endian::big, T>;
template <class T>
inline constexpr auto store_big = store<std::endian::big, T>;
template <class T>
inline constexpr auto load_little = load<std::endian::little, T>;
template <class T>
inline constexpr auto store_little = store<std::endian::little, T>;

} // namespace culvert
