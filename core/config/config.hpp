// A config file, read, validated and completed with its defaults.
#pragma once

#include "plugin/catalog.hpp"

#include <culvert/value.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace culvert::config {

inline constexpr std::size_t size_limit_mib = 16;

/// What `--allow-unsafe` calls `allows_commands`.
inline constexpr std::string_view commands_feature = "TokenSourceExec";

struct load_options {
    culvert_side side;
    std::string path;
    std::string bundled_plugins;  ///< The folder that is searched before `pluginDirs`.
    bool strict = true;           ///< False turns unknown keys into warnings.
    bool allows_commands = false; ///< Whether a source of a secret may be a command.
    bool only_checks = false;     ///< True reads no source, so the result is not fit to run.

    /// Set for a reload. Unchanged plugins are taken from here, and all others are tried.
    const plugin::catalog* running = nullptr;
    std::optional<std::string> text; ///< Stands in for the contents of the file at `path`.
    std::string trial_program;       ///< Run as `PROGRAM plugins try`. Empty for no trials.
};

struct changes;

/// Immutable, so any thread may read it.
class configuration {
public:
    /// Throws `failure` with every problem, one to a line. Blocks, for seconds if a plugin hangs.
    [[nodiscard]] static std::shared_ptr<const configuration> load(const load_options& options);

    [[nodiscard]] value root() const;
    [[nodiscard]] const plugin::catalog& plugins() const;
    [[nodiscard]] const std::vector<std::string>& warnings() const;

    /// The keys with the note `"x-reload": "restart"`: each path with its value as JSON.
    [[nodiscard]] std::map<std::string, std::string> restart_keys() const;

    /// The config file, the plugin folders and the files that keys name. Absolute, with symbolic
    /// links left as they are.
    [[nodiscard]] std::vector<std::string> watched_paths() const;

    /// Client: the JSON body of NewProxy for one of `root()["proxies"]`.
    [[nodiscard]] std::string proxy_to_wire(value proxy, std::string_view wire_name) const;

    /// Server: the reverse, validated and with defaults. Throws `failure`.
    [[nodiscard]] std::shared_ptr<const culvert_value> proxy_from_wire(std::string_view body) const;

private:
    struct contents;

    friend changes compare(const configuration& running, const configuration& fresh);

    explicit configuration(std::shared_ptr<const contents> loaded);

    std::shared_ptr<const contents> contents_;
};

/// The bundled plugins and, unless `path` is empty, those in its `pluginDirs`. The rest of the file
/// is not checked. Throws `failure`.
[[nodiscard]] plugin::catalog read_plugins(const load_options& options);

/// Where a running process answers admin requests.
struct web_address {
    std::string addr;
    std::uint16_t port = 0; ///< 0 if it has no web server.
    std::string user;
    std::string password;
    std::string cert_file; ///< Empty without TLS.
};

/// Reads `webServer` alone, so that a process can be reached while the rest of its file is invalid.
/// Throws `failure` if the file cannot be parsed, or if one of these five keys is malformed.
[[nodiscard]] web_address read_web_address(const load_options& options);

/// Throws `failure` if, on either end, a plugin's keys or wire names clash with the core's.
void check_plugin_keys(const plugin::catalog& plugins);

/// The schema of a whole config with these plugins, as indented JSON for editors.
[[nodiscard]] std::string composed_schema(culvert_side side, const plugin::catalog& plugins);

/// Bytes per second for a text such as "1.5MB"; 0 for an empty one. Throws `failure`.
[[nodiscard]] std::uint64_t parse_bandwidth(std::string_view text);

} // namespace culvert::config
