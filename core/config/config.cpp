// file -> document (by a format) -> JSON (by the checker and the schema) -> rules -> configuration
#include "config/config.hpp"

#include "config/checker.hpp"
#include "config/contents.hpp"
#include "config/file.hpp"
#include "config/rules.hpp"
#include "config/sources.hpp"
#include "plugin/module.hpp"
#include "plugin/printable.hpp"
#include "plugin/values.hpp"

#include <filesystem>
#include <set>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace culvert::config {

using nlohmann::json;

namespace {

/// Reads `pluginDirs` ahead of the checker, which needs those plugins' schemas. What is malformed
/// is passed over here and reported there.
std::vector<std::string> plugin_directories(const node& written, const std::string& config_path,
                                            problems& found) {
    namespace fs = std::filesystem;
    std::vector<std::string> directories;
    const location list = location(written)["pluginDirs"];
    if (list.written == nullptr || !list.written->is<node::array>()) {
        return directories;
    }
    for (std::size_t index = 0; index < list.written->children.size(); ++index) {
        const location at = list.element(index);
        if (at.written->text().empty()) {
            continue;
        }
        const fs::path directory = fs::path(config_path).parent_path() / at.written->text();
        if (std::error_code ignored; fs::is_directory(directory, ignored)) {
            directories.push_back(directory);
        } else {
            found.error(at, "there is no folder " + plugin::printable_path(directory.native()));
        }
    }
    return directories;
}

std::vector<const json*> security_keys(const plugin::catalog& plugins) {
    const plugin::provision* layer = plugins.find_layer("security");
    return layer == nullptr ? std::vector<const json*>() : layer->owner->keys(CULVERT_CLIENT);
}

void keep_entries(json& list, const std::vector<std::size_t>& indexes) {
    json kept = json::array();
    for (const std::size_t index : indexes) {
        kept.push_back(std::move(list[index]));
    }
    list = std::move(kept);
}

/// The document and the schemas lay between blocks that stay, where `free` keeps their pages.
void return_freed_memory() {
#ifdef __GLIBC__
    std::ignore = malloc_trim(0);
#endif
}

} // namespace

std::shared_ptr<const configuration::contents>
configuration::contents::read(const load_options& options) {
    const plugin::scan_options scan{.running = options.running,
                                    .trial_program = options.trial_program};
    // What came with the program is not worth a child process each, at every start.
    plugin::catalog plugins({options.bundled_plugins}, host(),
                            options.running != nullptr ? scan : plugin::scan_options());
    const node written = read_file(options, plugins);
    problems found(options.path);
    if (options.running != nullptr && written.children.empty()) {
        // Most likely it is being written, and its defaults would take everything down.
        found.error(location(written), "the file has no keys, which a reload does not accept");
    }
    std::vector<std::string> sources = plugin_directories(written, options.path, found);
    plugins.add(sources, scan);
    sources.insert(sources.end(), {options.bundled_plugins, options.path});

    const schema composed(options.side, plugins);
    const removals removed(options.running, plugins, options.side);
    json root =
        checker(found, composed, removed, options.strict).check(location(written), composed.root);
    if (root.is_object()) {
        check_sources(root, composed.root, location(written), options, found);
        rules across_keys(value(plugin::as_value(&root)), written, plugins, removed, found);
        if (options.side == CULVERT_SERVER) {
            across_keys.check_server();
        } else {
            across_keys.check_client(security_keys(plugins));
            const auto running = across_keys.check_entries();
            keep_entries(root["proxies"], running.proxies);
            keep_entries(root["visitors"], running.visitors);
        }
    }
    found.throw_errors();
    if (!options.only_checks) {
        read_sources(root, composed.root, location(written), found);
        found.throw_errors();
    }
    settings compared(root, composed, options.side, plugins);
    return std::make_shared<const contents>(contents{.side = options.side,
                                                     .plugins = std::move(plugins),
                                                     .wire = proxy_wire(composed),
                                                     .root = std::move(root),
                                                     .compared = std::move(compared),
                                                     .sources = std::move(sources),
                                                     .warnings = found.warnings()});
}

plugin::catalog read_plugins(const load_options& options) {
    plugin::catalog plugins({options.bundled_plugins}, host());
    if (!options.path.empty()) {
        problems found(options.path);
        plugins.add(plugin_directories(read_file(options, plugins), options.path, found));
        found.throw_errors();
    }
    return plugins;
}

configuration::configuration(std::shared_ptr<const contents> loaded)
    : contents_(std::move(loaded)) {}

std::shared_ptr<const configuration> configuration::load(const load_options& options) {
    configuration loaded(contents::read(options));
    return_freed_memory();
    return std::make_shared<const configuration>(std::move(loaded));
}

value configuration::root() const {
    return value(plugin::as_value(&contents_->root));
}

const plugin::catalog& configuration::plugins() const {
    return contents_->plugins;
}

const std::vector<std::string>& configuration::warnings() const {
    return contents_->warnings;
}

std::map<std::string, std::string> configuration::restart_keys() const {
    std::map<std::string, std::string> values;
    for (const auto& [path, key] : contents_->compared.keys) {
        if (key.reload == "restart") {
            const json whole = key.files.empty() ? key.value : json::array({key.value, key.files});
            values[path] = whole.dump(-1, ' ', false, json::error_handler_t::replace);
        }
    }
    return values;
}

std::vector<std::string> configuration::watched_paths() const {
    std::set<std::string> paths;
    const auto watch = [&](const std::string& path) {
        if (!path.empty()) {
            paths.insert(std::filesystem::absolute(path));
        }
    };
    std::ranges::for_each(contents_->sources, watch);
    for (const auto& [path, key] : contents_->compared.keys) {
        std::ranges::for_each(key.files, watch, &file_digests::value_type::first);
    }
    for (const auto& [name, files] : contents_->compared.entry_files) {
        std::ranges::for_each(files, watch, &file_digests::value_type::first);
    }
    return {paths.begin(), paths.end()};
}

std::string configuration::proxy_to_wire(value proxy, std::string_view wire_name) const {
    return contents_->wire.encode(*plugin::as_json(proxy.raw()), wire_name);
}

std::shared_ptr<const culvert_value> configuration::proxy_from_wire(std::string_view body) const {
    const auto proxy = std::make_shared<const json>(contents_->wire.decode(body));
    const value checked(plugin::as_value(proxy.get()));
    if (checked["transport"]["useCompression"].boolean() &&
        plugins().find_layer("compression") == nullptr) {
        throw failure("this server has no plugin for compression");
    }
    return {proxy, checked.raw()};
}

void check_plugin_keys(const plugin::catalog& plugins) {
    for (const culvert_side side : {CULVERT_SERVER, CULVERT_CLIENT}) {
        static_cast<void>(proxy_wire(schema(side, plugins)));
    }
}

} // namespace culvert::config
