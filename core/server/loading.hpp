// Loading the plugins that a client's request turns out to need.
#pragma once

#include "config/config.hpp"
#include "io/await.hpp"

namespace culvert::server {

/// Loads them off the loop, unless they are loaded. `config` is what they belong to.
inline io::task<> load_plugins(std::shared_ptr<const config::configuration> config,
                               std::vector<const plugin::provision*> wanted) {
    if (!std::ranges::all_of(wanted, &plugin::provision::loaded)) {
        std::function<void()> load = [config, wanted] {
            std::ranges::for_each(wanted, &plugin::provision::preload);
        };
        co_await io::blocking(std::move(load));
    }
}

} // namespace culvert::server
