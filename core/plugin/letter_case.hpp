// Keys match in any letter case. Only ASCII counts, whatever the locale.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace culvert::plugin {

[[nodiscard]] constexpr char lower_letter(char letter) noexcept {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

[[nodiscard]] inline std::string lower_case(std::string text) {
    std::ranges::transform(text, text.begin(), lower_letter);
    return text;
}

[[nodiscard]] inline bool same_but_for_case(std::string_view one, std::string_view other) noexcept {
    return std::ranges::equal(one, other, {}, lower_letter, lower_letter);
}

} // namespace culvert::plugin
