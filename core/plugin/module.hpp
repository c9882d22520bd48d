// One plugin file: checked and read at once, and loaded when something first needs its code.
#pragma once

#include "plugin/manifest.hpp"

#include <culvert/base.hpp>

#include <atomic>

namespace culvert::plugin {

class module : pinned {
public:
    /// Runs none of the plugin's code. Throws `failure`, naming the file.
    module(std::string path, manifest_reader& reader, const culvert_host& host);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const std::string& name() const { return manifest_.name; }
    [[nodiscard]] const std::vector<provision>& provides() const { return manifest_.provides; }

    /// The object schemas of the keys that the plugin adds to one end's config.
    [[nodiscard]] std::vector<const nlohmann::json*> keys(culvert_side side) const;

    /// The object schema of a proxy type's own keys, or null if it has none.
    [[nodiscard]] const nlohmann::json* proxy_keys(std::string_view type) const;

    /// Loads the plugin if need be. Any thread; throws `failure`, naming the file.
    [[nodiscard]] const void* table(const provision& provided, std::size_t least_size);

private:
    [[nodiscard]] const nlohmann::json* definition(std::string_view name) const;
    [[noreturn]] void refuse(std::string_view cause) const;

    std::string path_;
    const culvert_host* host_;
    manifest manifest_;
    std::atomic<const culvert_plugin*> plugin_ = nullptr;
};

} // namespace culvert::plugin
