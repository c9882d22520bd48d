// The core's schemas and the plugins', composed for one end.
#pragma once

#include "plugin/catalog.hpp"

#include <nlohmann/json.hpp>

#include <map>

namespace culvert::config {

/// Each member is an object schema. A key with an `x-names` note, such as `auth.method`, has the
/// names of the plugins for that interface as its `enum`.
struct schema {
    /// Throws `failure` if a plugin claims a key of the core's.
    schema(culvert_side side, const plugin::catalog& plugins);

    /// Whether `key` stands for a proxy, which is checked against the schema of its own type.
    [[nodiscard]] static bool is_proxy(const nlohmann::json& key) { return key.contains("$ref"); }

    nlohmann::json root;
    nlohmann::json any_proxy; ///< The keys that all types have.
    std::map<std::string, nlohmann::json, std::less<>> proxy_types;
};

} // namespace culvert::config
