// What can be done to a running server or client, whether the admin API, a signal or a changed
// file asks for it. All of it happens on the first loop.
#pragma once

#include "plugin/inventory.hpp"
#include "session/end.hpp"

namespace culvert::admin {

struct reload_request {
    bool strict = true;
    bool dry_run = false;
};

struct reload_report {
    bool dry_run = false;
    config::changes changed;
    std::vector<std::string> needs_restart; ///< Keys whose new value is not in force.
    bool new_login = false;
    std::vector<std::string> warnings;
    session::aftermath after;
};

/// The file or a plugin is at fault, rather than what happened when it was applied.
class invalid_config : public failure {
public:
    using failure::failure;
};

class controls : pinned {
public:
    [[nodiscard]] virtual culvert_side side() const = 0;
    [[nodiscard]] virtual const std::string& config_path() const = 0;

    /// Do not keep it across a reload: it holds its plugins in memory.
    [[nodiscard]] virtual std::shared_ptr<const session::setup> setup() const = 0;

    /// Plugins that a reload has replaced, and that something still holds.
    [[nodiscard]] virtual std::vector<plugin::plugin_info> replaced_plugins() const { return {}; }

    /// One at a time, in order; cancelling the task does not stop a reload that has begun. Throws
    /// `invalid_config` or `failure`, with one problem to a line, and has then changed nothing.
    virtual io::task<reload_report> reload(reload_request request) = 0;

    /// Throws `invalid_config` unless `text` would pass as the config file.
    virtual io::task<> validate(std::string text) = 0;

    virtual io::task<std::vector<session::proxy_status>> status() = 0;

    /// As SIGTERM does.
    virtual void stop() = 0;

protected:
    ~controls() = default;
};

} // namespace culvert::admin
