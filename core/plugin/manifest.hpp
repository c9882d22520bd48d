// What a plugin says about itself, held to schemas/manifest.json.
#pragma once

#include "plugin/catalog.hpp"
#include "plugin/validator.hpp"

#include <nlohmann/json.hpp>

namespace culvert::plugin {

/// Starts the name of the definition that holds a proxy type's keys.
inline constexpr std::string_view proxy_definition_prefix = "proxy.";

struct manifest {
    std::string name;
    std::vector<provision> provides; ///< Without their owner.
    nlohmann::json definitions;      ///< Those of the plugin's schema.
};

/// One serves a whole scan, since compiling the schema costs more than using it.
class manifest_reader {
public:
    manifest_reader();

    /// Throws `failure` with the cause.
    [[nodiscard]] manifest read(std::string_view text);

private:
    validator validator_;
};

} // namespace culvert::plugin
