// What a plugin says about itself, held to schemas/manifest.json.
#pragma once

#include "plugin/catalog.hpp"
#include "plugin/validator.hpp"

#include <nlohmann/json.hpp>

namespace culvert::plugin {

/// The name of the definition that holds the keys of a proxy type or of its visitors. Empty for any
/// other provision.
[[nodiscard]] std::string definition_name(const provision& provided);

struct manifest {
    std::string name;
    std::string version;
    std::string description;
    std::vector<provision> provides; ///< Without their owner.
    nlohmann::json definitions;      ///< Those of the plugin's schema.
};

/// One serves a whole scan, since compiling the schema costs more than using it.
class manifest_reader {
public:
    manifest_reader();

    /// Runs none of the shared object's code. Throws `failure` with the cause.
    [[nodiscard]] manifest read_from(const std::string& path);

private:
    validator validator_;
};

} // namespace culvert::plugin
