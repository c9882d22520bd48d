// Says in words what a key's schema wants. A value is never quoted, since it may be a secret,
// unless it is meant to be a plugin's name.
#pragma once

#include "config/problems.hpp"
#include "config/schema.hpp"

namespace culvert::config {

/// Such as "an integer from 1 to 65535".
[[nodiscard]] std::string expectation(const nlohmann::json& key);

/// Why `key` does not take `written`.
[[nodiscard]] std::string refusal(const nlohmann::json& key, const node& written);

/// What to write in place of an unknown member of `group`, as the end of a sentence, or nothing.
[[nodiscard]] std::string advice_on_unknown_key(const location& at, const nlohmann::json& group,
                                                const schema& whole);

} // namespace culvert::config
