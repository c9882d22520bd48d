// The inside of a configuration, kept apart so that config.hpp needs no JSON library.
#pragma once

#include "config/config.hpp"
#include "config/proxy_wire.hpp"
#include "config/settings.hpp"

namespace culvert::config {

struct configuration::contents {
    [[nodiscard]] static std::shared_ptr<const contents> read(const load_options& options);

    culvert_side side;
    plugin::catalog plugins;
    proxy_wire wire;
    nlohmann::json root;
    settings compared;
    std::vector<std::string> sources; ///< The config file and the plugin folders.
    std::vector<std::string> warnings;
};

} // namespace culvert::config
