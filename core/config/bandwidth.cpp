#include "config/config.hpp"

#include <charconv>

namespace culvert::config {

std::uint64_t parse_bandwidth(std::string_view text) {
    if (text.empty()) {
        return 0;
    }
    double amount = -1;
    const char* const end = text.data() + text.size();
    const std::string_view unit(
        std::from_chars(text.data(), end, amount, std::chars_format::fixed).ptr, end);
    constexpr double kibibyte = 1024;
    constexpr double too_much = 1e12;
    const bool in_range = amount >= 0 && amount < too_much;
    if ((unit != "KB" && unit != "MB") || !in_range) {
        throw failure("a bandwidth is a number and KB or MB");
    }
    const double bytes = amount * kibibyte * (unit == "MB" ? kibibyte : 1);
    // A tiny limit must not round down to 0, which is no limit.
    return bytes > 0 && bytes < 1 ? 1 : static_cast<std::uint64_t>(bytes);
}

} // namespace culvert::config
