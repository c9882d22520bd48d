// The core's schemas and the plugins', composed for one end.
#pragma once

#include "plugin/catalog.hpp"

#include <nlohmann/json.hpp>

#include <map>

namespace culvert::config {

/// The object schemas for the entries of a list, each of which is checked against that of its type.
struct typed_keys {
    nlohmann::json any; ///< The keys that all types have.
    std::map<std::string, nlohmann::json, std::less<>> by_type;
};

/// A key with an `x-names` note, such as `auth.method`, has the
/// names of the plugins for that interface as its `enum`.
struct schema {
    /// Throws `failure` if a plugin claims a key of the core's.
    schema(culvert_side side, const plugin::catalog& plugins);

    /// Whether `key` stands for a proxy or a visitor, and then the keys of those.
    [[nodiscard]] static bool is_entry(const nlohmann::json& key) { return key.contains("$ref"); }
    [[nodiscard]] const typed_keys& keys_of(const nlohmann::json& entry) const {
        return entry["$ref"] == "proxy.json" ? proxies : visitors;
    }

    nlohmann::json root;
    typed_keys proxies;
    typed_keys visitors;
};

} // namespace culvert::config
