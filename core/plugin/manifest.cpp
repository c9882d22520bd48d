#include "plugin/manifest.hpp"

#include "manifest_schema.hpp"
#include "plugin/elf.hpp"
#include "plugin/printable.hpp"

#include <culvert/abi/visitor.h>
#include <culvert/base.hpp>

#include <fmt/format.h>

#include <regex>

namespace culvert::plugin {
namespace {

using nlohmann::json;

constexpr std::size_t manifest_size_limit = std::size_t{256} * 1024;

/// Everything that reads a schema recurses, so its depth is bounded first.
json parse(std::string_view text) {
    constexpr int deepest = 32;
    try {
        return json::parse(text, [](int depth, json::parse_event_t, json&) {
            return depth <= deepest ? true : throw failure("bad manifest: nested too deeply");
        });
    } catch (const json::exception& error) {
        throw failure("bad manifest: " + printable_path(error.what()));
    }
}

[[noreturn]] void refuse_schema(std::string_view path, std::string_view cause) {
    throw failure(fmt::format("bad schema: {}: {}", printable_path(path), cause));
}

void check_named_keys_exist(const json& key, const std::string& path) {
    json named = key.value("required", json::array());
    const json choices = key.value("x-required-any", json::array());
    named.insert(named.end(), choices.begin(), choices.end());
    const json dependencies = key.value("dependencies", json::object());
    for (const auto& [dependent, needed] : dependencies.items()) {
        named.push_back(dependent);
        named.insert(named.end(), needed.begin(), needed.end());
    }
    for (const json& entry : named) {
        const auto& name = entry.get_ref<const std::string&>();
        if (!key.contains("properties") || !key["properties"].contains(name)) {
            refuse_schema(path, fmt::format("it requires \"{}\", which is not among its properties",
                                            printable(name)));
        }
    }
}

/// Finds the mistakes that a meta-schema cannot express.
void check_key(const json& key, const std::string& path) {
    if (key.contains("pattern")) {
        try {
            std::ignore = std::regex(key["pattern"].get<std::string>());
        } catch (const std::regex_error&) {
            refuse_schema(path, "its pattern is not a regular expression");
        }
    }
    if (key.contains("default") && !validator::shallow(key).accepts(key["default"])) {
        refuse_schema(path, "its default is not a value that it accepts");
    }
    check_named_keys_exist(key, path);
    if (key.contains("x-source") &&
        (path.starts_with("proxy.") || path.starts_with("visitor.") || path.ends_with("[]"))) {
        refuse_schema(path, "only a named key outside a proxy or a visitor can be a source");
    }

    for (const char* keyword : {"items", "additionalProperties"}) {
        if (key.contains(keyword)) {
            check_key(key[keyword], path + "[]");
        }
    }
    if (key.contains("properties")) {
        for (const auto& [name, member] : key["properties"].items()) {
            check_key(member, fmt::format("{}.{}", path, name));
        }
    }
}

bool has_a_use(std::string_view definition, const std::vector<provision>& provides) {
    return definition == "common" || definition == "server" || definition == "client" ||
           (!definition.empty() && std::ranges::count(provides, definition, definition_name) > 0);
}

provision to_provision(const json& entry) {
    provision provided;
    provided.interface_id = entry["interface"];
    provided.name = entry["name"];
    provided.opens_with = entry.value("opensWith", "");
    provided.role = provided.opens_with.empty() ? entry.value("role", "") : provided.name;
    provided.network = entry.value("network", "");
    provided.over = entry.value("over", "");
    provided.layers = entry.value("layers", provided.layers);
    provided.gives = entry.value("gives", provided.gives);
    provided.listens_if = entry.value("listensIf", "");
    provided.reads = entry.value("reads", provided.reads);
    provided.offers = entry.value("offers", provided.offers);
    provided.keeps_work = entry.value("keepsWork", false);
    provided.ends_visits = entry.value("endsVisits", false);
    provided.bare_signals = entry.value("bareSignals", false);
    provided.takes = entry.value("takes", "");
    provided.extensions = entry.value("extensions", provided.extensions);
    return provided;
}

} // namespace

std::string definition_name(const provision& provided) {
    if (provided.interface_id == CULVERT_PROXY_ID) {
        return "proxy." + provided.name;
    }
    return provided.interface_id == CULVERT_VISITOR_ID ? "visitor." + provided.name : "";
}

manifest_reader::manifest_reader() : validator_(json::parse(manifest_schema)) {}

manifest manifest_reader::read_from(const std::string& path) {
    const auto text = read_section(path, CULVERT_MANIFEST_SECTION, manifest_size_limit);
    if (!text) {
        throw failure("not a Culvert plugin: it has no manifest");
    }
    json whole = parse(*text);
    // Before the schema, since a newer manifest may have any shape.
    if (whole.contains("abi") && whole["abi"].is_number() && whole["abi"] > CULVERT_ABI_VERSION) {
        throw failure(fmt::format("needs a newer Culvert: its ABI is {}, and this program's is {}",
                                  whole["abi"].dump(), CULVERT_ABI_VERSION));
    }
    if (const auto violation = validator_.violation(whole)) {
        const bool in_schema = violation->starts_with("[schema]");
        throw failure((in_schema ? "bad schema: " : "bad manifest: ") + *violation);
    }

    manifest result{.name = whole["name"],
                    .version = whole["version"],
                    .description = whole.value("description", ""),
                    .definitions = std::move(whole["schema"]["definitions"])};
    for (const json& entry : whole["provides"]) {
        result.provides.push_back(to_provision(entry));
    }
    for (const auto& [name, keys] : result.definitions.items()) {
        if (!has_a_use(name, result.provides)) {
            refuse_schema(name, "expected common, server, client, or proxy.NAME or visitor.NAME "
                                "for a type that the plugin provides");
        }
        check_key(keys, name);
    }
    return result;
}

} // namespace culvert::plugin
