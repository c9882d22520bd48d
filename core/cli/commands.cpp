#include "cli/commands.hpp"

#include "cli/admin_commands.hpp"
#include "cli/new_plugin.hpp"
#include "cli/plugin_commands.hpp"
#include "cli/process.hpp"
#include "cli/provided_command.hpp"
#include "io/system.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace culvert::cli {
namespace {

/// Still this very program after an upgrade has replaced its file.
constexpr auto this_program = "/proc/self/exe";

constexpr std::size_t token_bytes = 32;

config::load_options load_options_of(const invocation& command) {
    return {.side = command.side,
            .path = command.config_path,
            .bundled_plugins =
                std::filesystem::read_symlink(this_program).parent_path().parent_path() /
                CULVERT_PLUGIN_DIR,
            .strict = command.strict,
            .allows_commands = command.allows_commands,
            .only_checks = command.what == invocation::action::verify,
            .trial_program = this_program};
}

std::shared_ptr<const config::configuration> load_and_warn(const config::load_options& options) {
    auto config = config::configuration::load(options);
    for (const auto& warning : config->warnings()) {
        fmt::print("WARNING: {}\n", warning);
    }
    return config;
}

int dispatch(const invocation& command) {
    using enum invocation::action;
    const auto options = load_options_of(command);
    const admin_options api{options, command.dry_run, command.json, command.api_timeout};
    switch (command.what) {
    case run:
        return run_end(options, load_and_warn(options));
    case verify:
        load_and_warn(options);
        fmt::print("{}: the configuration file {} syntax is ok\n",
                   command.side == CULVERT_SERVER ? "frps" : "frpc", command.config_path);
        return 0;
    case print_schema:
        fmt::print("{}\n", config::composed_schema(command.side, config::read_plugins(options)));
        return 0;
    case print_token:
        fmt::print("{}\n", io::random_hex(token_bytes));
        return 0;
    case reload:
        return reload_command(api);
    case status:
        return status_command(api);
    case stop:
        return stop_command(api);
    case list_plugins:
        return cli::list_plugins(config::read_plugins(options), command.json);
    case check_plugin:
        return cli::check_plugin(command.plugin, options.bundled_plugins, options.trial_program);
    case try_plugin:
        return cli::try_plugin();
    case new_plugin:
        return cli::new_plugin(command.plugin, command.language);
    case provided_command:
        return run_provided_command(options, command.words);
    }
    return 1;
}

} // namespace

int execute(const invocation& command) noexcept {
    try {
        return dispatch(command);
    } catch (const std::exception& cause) {
        std::puts(cause.what());
        return 1;
    }
}

} // namespace culvert::cli
