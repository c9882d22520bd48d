#include "config/sources.hpp"

#include "config/schema.hpp"
#include "plugin/printable.hpp"
#include "plugin/values.hpp"
#include "source_schema.hpp"

#include <culvert/source.hpp>

#include <fmt/core.h>

#include <functional>

namespace culvert::config {
namespace {

using nlohmann::json;

/// Gets the object that holds the source, the source's name in it, its schema and its place.
using source_visitor = std::function<void(json&, const std::string&, const json&, const location&)>;

void for_each_source(json& given, const json& key, const location& at,
                     const source_visitor& visit) {
    if (given.is_array() && !schema::is_entry(key["items"])) {
        for (std::size_t index = 0; index < given.size(); ++index) {
            for_each_source(given[index], key["items"], at.element(index), visit);
        }
    } else if (given.is_object() && key.contains("additionalProperties")) {
        for (auto member = given.begin(); member != given.end(); ++member) {
            for_each_source(*member, key["additionalProperties"],
                            at[plugin::printable(member.key())], visit);
        }
    } else if (given.is_object() && key.contains("properties")) {
        for (const auto& [name, member] : key["properties"].items()) {
            if (given.contains(name) && member.contains("x-source")) {
                visit(given, name, member, at[name]);
            } else if (given.contains(name)) {
                for_each_source(given[name], member, at[name], visit);
            }
        }
    }
}

} // namespace

void expand_source(json& key) {
    json shape = json::parse(source_schema);
    // A file that a plugin reads at each use may change at any time, and that is no new config.
    shape["properties"]["file"]["properties"]["path"]["x-file"] = key.contains("x-fills");
    for (const char* keyword : {"properties", "required"}) {
        key[keyword] = std::move(shape[keyword]);
    }
}

void check_sources(json& root, const json& keys, const location& at, const load_options& options,
                   problems& found) {
    const auto check = [&](json& parent, const std::string& name, const json&,
                           const location& place) {
        if (parent[name].contains("exec") && !options.allows_commands) {
            found.error(place["type"],
                        fmt::format("unsafe feature \"{0}\" is not enabled; to let this file run a "
                                    "command, start with --allow-unsafe={0}",
                                    commands_feature));
        }
    };
    for_each_source(root, keys, at, check);
}

void read_sources(json& root, const json& keys, const location& at, problems& found) {
    const auto fill = [&](json& parent, const std::string& name, const json& key,
                          const location& place) {
        try {
            if (key.contains("x-fills")) {
                auto secret = source(value(plugin::as_value(&parent[name]))).read();
                parent[key["x-fills"].get<std::string>()] = std::move(secret);
            }
        } catch (const failure& cause) {
            found.error(place, cause.what());
        }
    };
    for_each_source(root, keys, at, fill);
}

} // namespace culvert::config
