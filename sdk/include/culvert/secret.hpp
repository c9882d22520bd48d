// Comparing a secret with what a stranger presents.
#pragma once

#include <string_view>

namespace culvert {

/// The steps taken depend on the length of `presented` alone, so the time tells nothing of
/// `secret`: neither a prefix nor its length.
[[nodiscard]] inline bool same_secret(std::string_view presented,
                                      std::string_view secret) noexcept {
    const volatile char* const bytes = secret.empty() ? "" : secret.data();
    volatile std::size_t difference = presented.size() ^ secret.size();
    std::size_t place = 0;
    for (const char given : presented) {
        difference = difference | static_cast<unsigned char>(given ^ bytes[place]);
        place += static_cast<std::size_t>(place + 1 < secret.size());
    }
    return difference == 0;
}

} // namespace culvert
