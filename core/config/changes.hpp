// The difference between the configuration that runs and one that is to replace it.
#pragma once

#include "config/config.hpp"

#include <algorithm>
#include <set>

namespace culvert::config {

/// Names, sorted.
struct name_changes {
    std::vector<std::string> added;
    std::vector<std::string> changed;
    std::vector<std::string> removed;
    std::vector<std::string> kept;
};

struct changes {
    /// Either is also changed when the plugin of its type is, or that plugin's keys.
    name_changes proxies;
    name_changes visitors;

    name_changes plugins;

    /// Paths, such as "auth.token", of the keys outside these lists that have another value, or
    /// name a file that has other contents. Never the values: they may be secret.
    std::set<std::string> keys;

    /// The plugins that own any of `keys`.
    std::set<std::string> reconfigured;

    /// Whether one of `keys` is the core's and has the note `"x-reload": "connection"`.
    bool connection = false;

    /// Whether what a plugin made under the old configuration is out of date.
    [[nodiscard]] bool outdates(const std::string& plugin_name) const {
        return reconfigured.contains(plugin_name) ||
               !std::ranges::binary_search(plugins.kept, plugin_name);
    }

    /// The same for what one of its provisions made, which may depend on others' keys too.
    [[nodiscard]] bool outdates(const plugin::provision& maker) const {
        return outdates(maker.plugin_name()) || keys.contains(maker.listens_if) ||
               std::ranges::any_of(maker.reads,
                                   [&](const auto& key) { return keys.contains(key); });
    }
};

[[nodiscard]] changes compare(const configuration& running, const configuration& fresh);

} // namespace culvert::config
