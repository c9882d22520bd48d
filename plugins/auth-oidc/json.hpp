// Reading JSON that others wrote, where any member may be missing or of another type.
#pragma once

#include <culvert/base.hpp>

#include <nlohmann/json.hpp>

namespace culvert::oidc {

/// Copying one recurses, and its depth is a stranger's choice: pass it by reference.
using json = nlohmann::json;

/// Null if `text` is not JSON.
[[nodiscard]] inline json parsed(std::string_view text) {
    auto whole = json::parse(text, nullptr, false);
    return whole.is_discarded() ? json() : std::move(whole);
}

/// Null if there is no such member.
[[nodiscard]] inline const json& member(const json& object, std::string_view name) {
    static const json absent;
    const auto found = object.find(name);
    return found == object.end() ? absent : *found;
}

/// Empty unless it is a string.
[[nodiscard]] inline std::string text_at(const json& object, std::string_view name) {
    const json& found = member(object, name);
    return found.is_string() ? found.get<std::string>() : "";
}

} // namespace culvert::oidc
