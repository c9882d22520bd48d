#include "config/wording.hpp"

#include "config/nearest.hpp"
#include "plugin/printable.hpp"

#include <fmt/format.h>

namespace culvert::config {
namespace {

using nlohmann::json;

/// "proxies[" or "visitors[" if the path leads into one of those lists, else empty.
std::string_view list_of(std::string_view path) {
    const auto prefix = path.substr(0, path.find('[') + 1);
    return prefix == "proxies[" || prefix == "visitors[" ? prefix : "";
}

std::string a_value_of(const std::string& type) {
    if (type == "boolean") {
        return "true or false";
    }
    return (type == "string" || type == "number" ? "a " : "an ") + type;
}

std::string type_of(const node& written) {
    // In the order of node::content.
    constexpr std::array names{"null", "boolean", "integer", "number", "string", "object", "array"};
    static_assert(names.size() == std::variant_size_v<node::content>);
    return names.at(written.value.index());
}

std::string found_instead(const std::string& wanted, const node& written) {
    const std::string type = type_of(written);
    if (type == wanted || (type == "integer" && wanted == "number")) {
        return "";
    }
    if (type == "null") {
        return ", found null";
    }
    const bool is_scalar = !written.is<node::object>() && !written.is<node::array>();
    std::string found = type == "boolean" ? "a boolean" : a_value_of(type);
    if (type == "number") {
        found = "a floating-point number";
    }
    return ", found " + found + (wanted == "string" && is_scalar ? "; put it in quotes" : "");
}

std::string bounds(const json& key, const char* least, const char* most, std::string_view unit) {
    if (key.contains(least) && key.contains(most)) {
        return fmt::format(" {} {} to {}{}", unit.empty() ? "from" : "of", key[least].dump(),
                           key[most].dump(), unit);
    }
    if (key.contains(least)) {
        return key[least] == 1 && !unit.empty()
                   ? " that is not empty"
                   : fmt::format(" of at least {}{}", key[least].dump(), unit);
    }
    return key.contains(most) ? fmt::format(" of at most {}{}", key[most].dump(), unit) : "";
}

/// For an array or a free-form object.
std::string contents(const json& key) {
    const json inner = key.value("items", key.value("additionalProperties", json::object()));
    return inner.contains("type") ? fmt::format(" of {}s", inner["type"].get<std::string>()) : "";
}

std::vector<std::string> choices(const json& key) {
    std::vector<std::string> all;
    for (const json& choice : key.value("enum", json::array())) {
        all.push_back(choice.is_string() ? plugin::printable(choice.get<std::string>())
                                         : choice.dump());
    }
    return all;
}

std::string did_you_mean(const std::optional<std::string>& guess, std::string_view where = "") {
    return guess ? fmt::format("; did you mean \"{}\"{}?", *guess, where) : "";
}

void list_paths(const json& key, const std::string& path, const schema& whole,
                std::vector<std::string>& paths) {
    if (schema::is_entry(key)) {
        for (const auto& [type, keys] : whole.keys_of(key).by_type) {
            list_paths(keys, path, whole, paths);
        }
    } else if (key.contains("items")) {
        list_paths(key["items"], path + "[]", whole, paths);
    } else if (key.contains("properties")) {
        for (const auto& [name, member] : key["properties"].items()) {
            const std::string member_path = path.empty() ? name : fmt::format("{}.{}", path, name);
            paths.push_back(member_path);
            list_paths(member, member_path, whole, paths);
        }
    }
}

} // namespace

std::string expectation(const json& key) {
    if (key.contains("x-expect")) {
        return key["x-expect"];
    }
    if (key.contains("enum")) {
        return fmt::format("one of {}", fmt::join(choices(key), ", "));
    }
    return a_value_of(key["type"]) + contents(key) + bounds(key, "minimum", "maximum", "") +
           bounds(key, "minLength", "maxLength", " bytes") +
           bounds(key, "minItems", "maxItems", " elements") +
           (key.contains("pattern") ? " that matches " + key["pattern"].dump() : "");
}

std::string refusal(const json& key, const node& written) {
    if (written.text().find('\0') != std::string_view::npos) {
        return "expected text without a NUL character";
    }
    const std::vector<std::string> valid = choices(key);
    const std::string guess =
        written.is<std::string>() ? did_you_mean(nearest(written.text(), valid)) : "";
    if (key.contains("x-names") && written.is<std::string>()) {
        const std::string installed =
            valid.empty() ? "none" : fmt::format("{}", fmt::join(valid, ", "));
        return fmt::format("unknown {} \"{}\" (installed: {}){}", key["title"].get<std::string>(),
                           plugin::printable(written.text()), installed, guess);
    }
    return "expected " + expectation(key) + found_instead(key["type"], written) + guess;
}

std::string advice_on_unknown_key(const location& at, const json& group, const schema& whole) {
    const std::string& name = at.written->key;
    std::vector<std::string> candidates;
    if (group.contains("properties")) {
        for (const auto& [sibling, key] : group["properties"].items()) {
            candidates.push_back(sibling);
        }
    }
    if (const auto sibling = nearest(name, candidates)) {
        return did_you_mean(sibling);
    }

    candidates.clear();
    const auto list = list_of(at.path);
    if (!list.empty()) { // Its own keys win a tie.
        const std::string key(list.substr(0, list.size() - 1));
        list_paths(whole.root["properties"][key], key, whole, candidates);
    }
    list_paths(whole.root, "", whole, candidates);
    const auto elsewhere = nearest(name, candidates);
    if (!elsewhere) {
        return "";
    }
    if (name.find('.') != std::string::npos) {
        return did_you_mean(elsewhere, ", with an object for each part");
    }
    if (list.empty()) {
        return did_you_mean(elsewhere);
    }
    if (const auto other = list_of(*elsewhere); other != list) {
        return did_you_mean(elsewhere, other.empty() ? ", at the top level" : "");
    }
    const auto within_entry = [](std::string_view path) { return path.substr(path.find(']')); };
    return within_entry(*elsewhere) == within_entry(at.path) ? "; it is for another proxy type"
                                                             : did_you_mean(elsewhere);
}

} // namespace culvert::config
