// Walking the comma-separated lists in fields' values.
#pragma once

#include <algorithm>
#include <string_view>

namespace culvert::http {

/// Takes the text before the first `separator` off `rest`, and the separator with it.
inline std::string_view take_until(char separator, std::string_view& rest) noexcept {
    const auto taken = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
}

inline std::string_view trimmed(std::string_view text) noexcept {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

inline std::string_view take_item(std::string_view& list) noexcept {
    return trimmed(take_until(',', list));
}

} // namespace culvert::http
