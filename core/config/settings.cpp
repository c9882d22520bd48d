#include "config/settings.hpp"

#include "plugin/module.hpp"

#include <boost/container_hash/hash.hpp>

#include <array>
#include <filesystem>
#include <fstream>

namespace culvert::config {
namespace {

using nlohmann::json;

/// 0 for what cannot be read, which the key's owner reports. Reading a pipe would use it up.
std::size_t digest_of(const std::string& path) {
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
        return 0;
    }
    std::ifstream in(path, std::ios::binary);
    std::size_t digest = 0;
    std::array<char, 8192> block{};
    while (in.read(block.data(), block.size()).gcount() > 0) {
        boost::hash_range(digest, block.data(), block.data() + in.gcount());
    }
    return digest;
}

/// Reads each file once, however many keys name it.
class file_finder {
public:
    file_digests files_in(const json& value, const json& key) {
        file_digests found;
        collect(value, key, found);
        return found;
    }

private:
    void collect(const json& value, const json& key, file_digests& found) {
        if (value.is_string() && key.value("x-file", false)) {
            const auto [known, is_new] = read_.try_emplace(value.get<std::string>());
            if (is_new) {
                known->second = digest_of(known->first);
            }
            found.insert(*known);
        } else if (value.is_object() && key.contains("properties")) {
            for (const auto& [name, member] : value.items()) {
                collect(member, key["properties"][name], found);
            }
        } else if (value.is_structured()) {
            const auto each = key.find(value.is_array() ? "items" : "additionalProperties");
            for (auto part = value.begin(); each != key.end() && part != value.end(); ++part) {
                collect(*part, *each, found);
            }
        }
    }

    file_digests read_;
};

/// Calls `visit(path, key, value)` for each key under `group` that is not a group itself. A source
/// counts as one key.
template <class Visit>
void for_each_leaf(const json& group, const json& values, const std::string& prefix,
                   const Visit& visit) {
    static const json absent;
    for (const auto& [name, key] : group["properties"].items()) {
        const json& value = values.contains(name) ? values[name] : absent;
        if (key.contains("properties") && !key.contains("x-source")) {
            for_each_leaf(key, value, prefix + name + '.', visit);
        } else {
            visit(prefix + name, key, value);
        }
    }
}

} // namespace

settings::settings(const json& root, const schema& composed, culvert_side side,
                   const plugin::catalog& plugins) {
    file_finder finder;
    const auto record = [&](const std::string& path, const json& key, const json& value) {
        if (!key.contains("items") || !schema::is_entry(key["items"])) {
            keys[path] = {.value = value,
                          .files = finder.files_in(value, key),
                          .reload = key.value("x-reload", ""),
                          .is_default = value.is_null() || value == key.value("default", json())};
            return;
        }
        const auto& types = composed.keys_of(key["items"]).by_type;
        for (const json& entry : value) {
            if (auto files = finder.files_in(entry, types.at(entry["type"])); !files.empty()) {
                entry_files[{path, entry["name"]}] = std::move(files);
            }
        }
    };
    for_each_leaf(composed.root, root, "", record);

    for (const auto& owner : plugins.modules()) {
        for (const json* added : owner->keys(side)) {
            for_each_leaf(*added, root, "", [&](const std::string& path, const json&, const json&) {
                keys.at(path).plugin_name = owner->name();
            });
        }
    }
}

} // namespace culvert::config
