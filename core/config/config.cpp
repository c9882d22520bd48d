// file -> document (by a format) -> JSON (by the checker and the schema) -> rules -> configuration
#include "config/config.hpp"

#include "config/checker.hpp"
#include "config/file.hpp"
#include "config/proxy_wire.hpp"
#include "config/rules.hpp"
#include "plugin/module.hpp"
#include "plugin/printable.hpp"
#include "plugin/values.hpp"

#include <filesystem>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace culvert::config {

using nlohmann::json;

struct configuration::contents {
    [[nodiscard]] static std::shared_ptr<const contents> read(const load_options& options);

    plugin::catalog plugins;
    proxy_wire wire;
    json root;
    std::vector<std::string> warnings;
};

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

void keep_proxies(json& root, const std::vector<std::size_t>& indexes) {
    json kept = json::array();
    for (const std::size_t index : indexes) {
        kept.push_back(std::move(root["proxies"][index]));
    }
    root["proxies"] = std::move(kept);
}

/// The document and the schemas lay between blocks that stay, where `free` keeps their pages.
void return_freed_memory() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

} // namespace

std::shared_ptr<const configuration::contents>
configuration::contents::read(const load_options& options) {
    plugin::catalog plugins({options.bundled_plugins}, host());
    const node written = read_file(options.path, plugins);
    problems found(options.path);
    plugins.add(plugin_directories(written, options.path, found));

    const schema composed(options.side, plugins);
    json root = checker(found, composed, options.strict).check(location(written), composed.root);
    if (root.is_object()) {
        rules across_keys(value(plugin::as_value(&root)), written, plugins, found);
        if (options.side == CULVERT_SERVER) {
            across_keys.check_server();
        } else {
            across_keys.check_client(security_keys(plugins));
            keep_proxies(root, across_keys.check_proxies());
        }
    }
    found.throw_errors();
    return std::make_shared<const contents>(
        contents{std::move(plugins), proxy_wire(composed), std::move(root), found.warnings()});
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

} // namespace culvert::config
