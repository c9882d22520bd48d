#include "plugin/key_set.hpp"

#include "plugin/letter_case.hpp"
#include "plugin/printable.hpp"

#include <culvert/base.hpp>

#include <fmt/format.h>

namespace culvert::plugin {

using nlohmann::json;

void key_set::add(const json& object_schema, const std::string& owner) {
    merge(schema_, object_schema, "", owner);
}

void key_set::merge(json& into, const json& from, const std::string& prefix,
                    const std::string& owner) {
    for (const json& name : from.value("required", json::array())) {
        into["required"].push_back(name);
    }
    for (const char* note : {"x-required-any", "x-if"}) {
        if (from.contains(note)) {
            into[note] = from[note];
        }
    }
    if (from.contains("dependencies")) {
        into["dependencies"].update(from["dependencies"]);
    }
    for (const auto& [name, key] : from["properties"].items()) {
        // An object that travels as one wire field is a single key, however many members it has.
        const bool is_group = key.contains("properties") && !key.contains("x-wire");
        const std::string path = prefix + name;
        const auto [entry, is_new] =
            claims_.emplace(lower_case(path), claim{path, owner, is_group});
        const claim& first = entry->second;
        if (!is_new && !(is_group && first.is_group && first.path == path)) {
            throw failure(fmt::format("{} and {} both claim the key {}",
                                      printable_path(first.owner), printable_path(owner),
                                      printable(path)));
        }
        json& merged = into["properties"][name];
        if (!is_group) {
            merged = key;
            continue;
        }
        if (is_new) {
            merged = {{"type", "object"}, {"properties", json::object()}};
        }
        if (key.contains("description")) {
            merged.emplace("description", key["description"]);
        }
        merge(merged, key, path + ".", owner);
    }
}

} // namespace culvert::plugin
