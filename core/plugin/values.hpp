// The host's side of `culvert_values`: a culvert_value is a nlohmann::json in disguise.
#pragma once

#include <culvert/abi/value.h>

#include <nlohmann/json_fwd.hpp>

namespace culvert::plugin {

[[nodiscard]] const culvert_values& values_table();

[[nodiscard]] inline const culvert_value* as_value(const nlohmann::json* node) noexcept {
    return reinterpret_cast<const culvert_value*>(node);
}

[[nodiscard]] inline const nlohmann::json* as_json(const culvert_value* value) noexcept {
    return reinterpret_cast<const nlohmann::json*>(value);
}

} // namespace culvert::plugin
