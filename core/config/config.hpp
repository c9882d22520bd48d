// A config file, read, validated and completed with its defaults.
#pragma once

#include "plugin/catalog.hpp"

#include <culvert/value.hpp>

#include <memory>
#include <string>
#include <vector>

namespace culvert::config {

struct load_options {
    culvert_side side;
    std::string path;
    std::string bundled_plugins; ///< The folder that is searched before `pluginDirs`.
    bool strict = true;          ///< False turns unknown keys into warnings.
};

/// Immutable, so any thread may read it.
class configuration {
public:
    /// Throws `failure` with every problem, one to a line.
    [[nodiscard]] static std::shared_ptr<const configuration> load(const load_options& options);

    [[nodiscard]] value root() const;
    [[nodiscard]] const plugin::catalog& plugins() const;
    [[nodiscard]] const std::vector<std::string>& warnings() const;

    /// Client: the JSON body of NewProxy for one of `root()["proxies"]`.
    [[nodiscard]] std::string proxy_to_wire(value proxy, std::string_view wire_name) const;

    /// Server: the reverse, validated and with defaults. Throws `failure`.
    [[nodiscard]] std::shared_ptr<const culvert_value> proxy_from_wire(std::string_view body) const;

private:
    struct contents;

    explicit configuration(std::shared_ptr<const contents> loaded);

    std::shared_ptr<const contents> contents_;
};

/// The schema of a whole config with these plugins, as indented JSON for editors.
[[nodiscard]] std::string composed_schema(culvert_side side, const plugin::catalog& plugins);

/// Bytes per second for a text such as "1.5MB"; 0 for an empty one. Throws `failure`.
[[nodiscard]] std::uint64_t parse_bandwidth(std::string_view text);

} // namespace culvert::config
