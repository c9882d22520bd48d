#include "config/changes.hpp"

#include "config/contents.hpp"
#include "plugin/module.hpp"

#include <culvert/abi/visitor.h>

namespace culvert::config {
namespace {

using nlohmann::json;

template <class Entry>
using entries_by_name = std::map<std::string, const Entry*>;

template <class Entry, class Same>
name_changes compare_by_name(const entries_by_name<Entry>& running,
                             const entries_by_name<Entry>& fresh, const Same& same) {
    name_changes found;
    for (const auto& [name, entry] : fresh) {
        if (const auto old = running.find(name); old == running.end()) {
            found.added.push_back(name);
        } else {
            (same(*old->second, *entry) ? found.kept : found.changed).push_back(name);
        }
    }
    for (const auto& [name, entry] : running) {
        if (!fresh.contains(name)) {
            found.removed.push_back(name);
        }
    }
    return found;
}

entries_by_name<plugin::module> plugins_in(const plugin::catalog& plugins) {
    entries_by_name<plugin::module> all;
    for (const auto& listed : plugins.modules()) {
        all.emplace(listed->name(), listed.get());
    }
    return all;
}

bool is_same_plugin(const plugin::module& one, const plugin::module& other) {
    return &one == &other || one.copy().has_same_bytes(other.copy());
}

entries_by_name<json> entries_in(const json& root, culvert_side side, const std::string& list) {
    entries_by_name<json> all;
    if (side == CULVERT_CLIENT && root.contains(list)) {
        for (const json& entry : root[list]) {
            all.emplace(entry["name"].get<std::string>(), &entry);
        }
    }
    return all;
}

file_digests files_of(const std::string& list, const json& entry, const settings& compared) {
    const auto found = compared.entry_files.find({list, entry["name"]});
    return found == compared.entry_files.end() ? file_digests() : found->second;
}

/// Keys come and go with their plugins, which are compared on their own.
void compare_keys(const settings& running, const settings& fresh, changes& found) {
    for (const auto& [path, key] : fresh.keys) {
        const auto old = running.keys.find(path);
        if (old == running.keys.end()
                ? key.is_default
                : old->second.value == key.value && old->second.files == key.files) {
            continue;
        }
        found.keys.insert(path);
        if (!key.plugin_name.empty()) {
            found.reconfigured.insert(key.plugin_name);
        } else if (key.reload == "connection") {
            found.connection = true;
        }
    }
}

} // namespace

changes compare(const configuration& running, const configuration& fresh) {
    const configuration::contents& before = *running.contents_;
    const configuration::contents& after = *fresh.contents_;
    changes found;
    compare_keys(before.compared, after.compared, found);
    found.plugins =
        compare_by_name(plugins_in(before.plugins), plugins_in(after.plugins), is_same_plugin);

    const auto compare_list = [&](const std::string& list, std::string_view interface_id) {
        const auto is_same = [&](const json& old, const json& entry) {
            const auto* type = after.plugins.find(interface_id, entry["type"].get<std::string>());
            return old == entry && !found.outdates(*type) &&
                   files_of(list, old, before.compared) == files_of(list, entry, after.compared);
        };
        return compare_by_name(entries_in(before.root, before.side, list),
                               entries_in(after.root, after.side, list), is_same);
    };
    found.proxies = compare_list("proxies", CULVERT_PROXY_ID);
    found.visitors = compare_list("visitors", CULVERT_VISITOR_ID);
    return found;
}

} // namespace culvert::config
