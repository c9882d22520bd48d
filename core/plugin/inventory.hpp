// Which plugins this process has, and in what state, for people and for the admin API.
#pragma once

#include <string>
#include <vector>

namespace culvert::plugin {

class catalog;

struct provision_info {
    std::string interface_id;
    std::string name;
};

struct plugin_info {
    std::string name;
    std::string version;
    std::string description;
    std::string path;
    std::string state; ///< "available", "loaded", "retiring" or "pinned".
    std::vector<provision_info> provides;
};

/// The plugins of `current` by name, then the retired ones by age. Any thread.
[[nodiscard]] std::vector<plugin_info> describe(const catalog& current);

} // namespace culvert::plugin
