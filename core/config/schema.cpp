#include "config/schema.hpp"

#include "client_schema.hpp"
#include "common_schema.hpp"
#include "config/config.hpp"
#include "config/sources.hpp"
#include "owner_schema.hpp"
#include "plugin/key_set.hpp"
#include "plugin/module.hpp"
#include "proxy_schema.hpp"
#include "server_schema.hpp"
#include "visitor_schema.hpp"

#include <culvert/abi/visitor.h>

namespace culvert::config {
namespace {

using nlohmann::json;

constexpr const char* core_owner = "Culvert itself";

/// Calls `visit` for `key` and for all keys under it.
template <class Visit>
void for_each_key(json& key, const Visit& visit) {
    if (key.contains("properties")) {
        for (json& member : key["properties"]) {
            for_each_key(member, visit);
        }
    }
    for (const char* keyword : {"items", "additionalProperties"}) {
        if (key.contains(keyword)) {
            for_each_key(key[keyword], visit);
        }
    }
    visit(key);
}

json with_plugin_names(json keys, const plugin::catalog& plugins) {
    for_each_key(keys, [&](json& key) {
        if (key.contains("x-names")) {
            key["enum"] = json::array();
            for (const auto* provided : plugins.all(key["x-names"].get<std::string>())) {
                key["enum"].push_back(provided->name);
            }
        }
    });
    return keys;
}

json compose_root(culvert_side side, const plugin::catalog& plugins) {
    const json own = json::parse(side == CULVERT_SERVER ? server_schema : client_schema);
    plugin::key_set keys;
    keys.add(json::parse(common_schema), core_owner);
    keys.add(own, core_owner);
    for (const auto& owner : plugins.modules()) {
        for (const json* added : owner->keys(side)) {
            keys.add(*added, plugins.path_of(*owner));
        }
    }
    json root = std::move(keys).take();
    for (const char* keyword : {"$schema", "title", "description"}) {
        root[keyword] = own[keyword];
    }
    for_each_key(root, [](json& key) {
        if (key.contains("x-source")) {
            expand_source(key);
        }
    });
    return with_plugin_names(std::move(root), plugins);
}

/// The checker refuses unknown keys by itself, but an editor must be told to.
json closed(json keys) {
    for_each_key(keys, [](json& key) {
        if (key.value("type", "") == "object") {
            key.emplace("additionalProperties", false);
        }
    });
    return keys;
}

/// With `if` and `then`, an editor reports the mistakes of one type; with `oneOf`, those of all.
json entry_for_editors(const typed_keys& composed) {
    json entry = composed.any;
    const std::string default_type = entry["properties"]["type"].value("default", "");
    for (const auto& [type, keys] : composed.by_type) {
        json condition;
        condition["properties"]["type"]["const"] = type;
        if (default_type != type) {
            condition["required"].push_back("type");
        }
        entry["allOf"].push_back({{"if", condition}, {"then", closed(keys)}});
    }
    return entry;
}

typed_keys compose_types(std::string_view interface_id, std::string_view common_keys,
                         const plugin::catalog& plugins) {
    typed_keys composed;
    plugin::key_set shared;
    shared.add(with_plugin_names(json::parse(common_keys), plugins), core_owner);
    for (const plugin::provision* type : plugins.all(interface_id)) {
        plugin::key_set keys = shared;
        if (interface_id == CULVERT_PROXY_ID &&
            plugins.find(CULVERT_VISITOR_ID, type->name) != nullptr) {
            keys.add(json::parse(owner_schema), core_owner);
        }
        if (const json* own = type->owner->keys_of(*type)) {
            keys.add(*own, plugins.path_of(*type->owner));
        }
        composed.by_type.emplace(type->name, std::move(keys).take());
    }
    composed.any = std::move(shared).take();
    return composed;
}

} // namespace

schema::schema(culvert_side side, const plugin::catalog& plugins)
    : root(compose_root(side, plugins)),
      proxies(compose_types(CULVERT_PROXY_ID, proxy_schema, plugins)),
      visitors(compose_types(CULVERT_VISITOR_ID, visitor_schema, plugins)) {}

std::string composed_schema(culvert_side side, const plugin::catalog& plugins) {
    const schema composed(side, plugins);
    json whole = closed(composed.root);
    for_each_key(whole, [&](json& key) {
        if (schema::is_entry(key)) {
            key = entry_for_editors(composed.keys_of(key));
        }
    });
    return whole.dump(2);
}

} // namespace culvert::config
