// The plugins on disk: what their manifests promise, and their code once something needs it.
#pragma once

#include <culvert/abi/plugin.h>

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::plugin {

/// One plugin file with a valid manifest.
class module;
class catalog;
class scanner;

/// One entry of a manifest's `provides`.
struct provision {
    std::string interface_id;
    std::string name;
    std::string role;                    ///< Layers: the job that the core picks it by.
    std::vector<std::string> gives;      ///< Transports: the roles that need no layer.
    std::string network;                 ///< Transports, visitors: "tcp", "udp" or nothing.
    std::string over;                    ///< Transports: another, which dials and listens for it.
    std::vector<std::string> layers;     ///< Transports: the roles that a client stacks on that.
    std::string opens_with;              ///< Envelopes: their first byte. Their role is their name.
    std::string listens_if;              ///< Transports, fronts: the server key that turns it on.
    std::vector<std::string> reads;      ///< Other plugins' server keys that it depends on.
    std::vector<std::string> offers;     ///< Proxy types: their extensions of the protocol.
    bool keeps_work = false;             ///< Proxy types: work connections outlast their users.
    bool ends_visits = false;            ///< Proxy types: visits do not outlast the proxy.
    bool bare_signals = false;           ///< Proxy types: those without a user get no layers.
    std::string takes;                   ///< Brokers: the types of their messages.
    std::vector<std::string> extensions; ///< Formats: file endings, such as ".toml".
    std::shared_ptr<module> owner;       ///< Keeps the plugin's code, once loaded, in memory.

    [[nodiscard]] const std::string& plugin_name() const;

    /// Whether `table` would return at once. Any thread.
    [[nodiscard]] bool loaded() const;

    /// Tries and loads the plugin, which may take seconds: not for a loop. Throws `failure`.
    void preload() const;

    /// Loads the plugin if this is its first use. Any thread; throws `failure`.
    template <class Table>
    [[nodiscard]] const Table& table() const {
        return *static_cast<const Table*>(load(sizeof(Table)));
    }

private:
    [[nodiscard]] const void* load(std::size_t least_size) const;
};

struct scan_options {
    /// Set for a reload. A file with the bytes of one of these plugins yields that same module.
    const catalog* running = nullptr;

    /// Tries each plugin before this process loads it. Empty for no trials.
    std::string trial_program;

    /// Passes over all but sound formats, so that no other file keeps a config from being read.
    bool formats_only = false;
};

class catalog {
public:
    /// Reads the manifests in `directories`, and runs no plugin's code. Throws `failure`.
    catalog(const std::vector<std::string>& directories, const culvert_host& host,
            const scan_options& options = {});

    /// Reads more directories, whose plugins replace earlier ones of the same name. In a reload, it
    /// then tries every plugin that does not run yet. Throws `failure` with all bad files, and has
    /// then changed nothing. Provisions found before are no longer valid.
    void add(const std::vector<std::string>& directories, const scan_options& options = {});

    /// The same for one file, whose module it returns.
    std::shared_ptr<module> add_file(const std::string& path, const scan_options& options = {});

    [[nodiscard]] const provision* find(std::string_view interface_id, std::string_view name) const;
    [[nodiscard]] const provision* find_layer(std::string_view role) const;
    [[nodiscard]] std::vector<const provision*> all(std::string_view interface_id) const;
    [[nodiscard]] const std::vector<std::shared_ptr<module>>& modules() const { return modules_; }

    /// The plugin of that name, or null.
    [[nodiscard]] const module* named(std::string_view name) const;

    /// Where one of `modules()` was found this time. Its file may have moved since it was copied.
    [[nodiscard]] const std::string& path_of(const module& listed) const;

private:
    void adopt(const scanner& found);

    const culvert_host* host_;
    std::vector<std::shared_ptr<module>> modules_; ///< In the order of their names.
    std::map<std::string, std::string> paths_;     ///< By the plugins' names.
    std::vector<provision> provisions_;
};

} // namespace culvert::plugin
