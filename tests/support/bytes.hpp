// Making and comparing the bytes that tests send.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

namespace culvert::test {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = kib * kib;

/// Spaces are skipped.
[[nodiscard]] std::string from_hex(std::string_view digits);

/// Incompressible, and the same on every run.
[[nodiscard]] std::string noise(std::size_t size, std::uint64_t seed = 1);

/// Says where they differ, rather than print megabytes.
[[nodiscard]] ::testing::AssertionResult same_bytes(std::string_view got, std::string_view wanted);

} // namespace culvert::test
