#include "cli/arguments.hpp"

#include "config/config.hpp"
#include "wire/messages.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <filesystem>
#include <optional>

namespace culvert::cli {
namespace {

using action = invocation::action;

CLI::App& add_command(CLI::App& parent, const char* name, const char* description, action what,
                      invocation& parsed) {
    return *parent.add_subcommand(name, description)->callback([&parsed, what] {
        parsed.what = what;
    });
}

void add_config_flags(CLI::App& command, invocation& parsed) {
    command.add_option("-c,--config", parsed.config_path, "The config file")->type_name("FILE");
    command.add_flag("--strict_config,--strict-config", parsed.strict,
                     "Refuse unknown keys (the default); =false only warns of them");
    command
        .add_option_function<std::vector<std::string>>(
            "--allow-unsafe,--allow_unsafe",
            [&parsed](const auto& named) { parsed.allows_commands = !named.empty(); },
            "Let the config run a command that prints a token")
        ->allow_extra_args(false)
        ->delimiter(',')
        ->check(CLI::IsMember({std::string(config::commands_feature)}))
        ->type_name("FEATURE");
}

void add_plugin_dirs_flag(CLI::App& command, invocation& parsed) {
    command
        .add_option("-c,--config", parsed.config_path,
                    "Include the plugins in this config's pluginDirs")
        ->type_name("FILE");
}

CLI::App& add_api_command(CLI::App& parent, const char* name, const char* description, action what,
                          invocation& parsed) {
    auto& command = add_command(parent, name, description, what, parsed);
    add_config_flags(command, parsed);
    command.add_flag("--json", parsed.json, "Print the answer as JSON");
    const auto set_timeout = [&parsed](double milliseconds) {
        parsed.api_timeout = std::chrono::milliseconds(std::llround(milliseconds));
    };
    command
        .add_option_function<double>("--api-timeout,--api_timeout", set_timeout,
                                     "Such as 500ms, 30s (the default) or 2m")
        ->transform(CLI::AsNumberWithUnit(
            std::map<std::string, double>{{"ms", 1}, {"s", 1000}, {"m", 60'000}},
            CLI::AsNumberWithUnit::UNIT_REQUIRED))
        ->check(CLI::Range(1.0, 86'400'000.0).description(""))
        ->type_name("TIME");
    return command;
}

void add_api_commands(CLI::App& parent, invocation& parsed) {
    add_api_command(parent, "reload", "Have the running process read its config and plugins again",
                    action::reload, parsed)
        .add_flag("--dry-run,--dry_run", parsed.dry_run, "Only print what would change");
    add_api_command(parent, "status", "Show the proxies of the running process", action::status,
                    parsed);
    add_api_command(parent, "stop", "Stop the running process", action::stop, parsed);
}

void add_admin_group(CLI::App& parent, invocation& parsed) {
    add_api_commands(
        *parent.add_subcommand("admin", "reload, status and stop")->require_subcommand(1), parsed);
}

/// Gives `command` what frps or frpc takes.
void describe_end(CLI::App& command, culvert_side side, invocation& parsed) {
    add_config_flags(command, parsed);
    command.require_subcommand(0, 1);
    command.footer("Plugins add commands, which `culvert plugins list` shows.");
    command.preparse_callback([&parsed, side](std::size_t) { parsed.side = side; });
    add_config_flags(add_command(command, "verify", "Check a config file, and start nothing",
                                 action::verify, parsed),
                     parsed);
    add_api_commands(command, parsed);
    add_admin_group(command, parsed);
}

void describe_plugins(CLI::App& group, invocation& parsed) {
    group.require_subcommand(1);
    auto& list =
        add_command(group, "list", "Show the installed plugins", action::list_plugins, parsed);
    add_plugin_dirs_flag(list, parsed);
    list.add_flag("--json", parsed.json, "Print them as JSON");

    add_command(group, "check", "Put a plugin through all that a reload would",
                action::check_plugin, parsed)
        .add_option("file", parsed.plugin, "The plugin's .so")
        ->required();

    auto& create = add_command(group, "new", "Write a folder with a working proxy type",
                               action::new_plugin, parsed);
    create.add_option("name", parsed.plugin, "Of the folder, the plugin and the type")->required();
    create.add_option("--lang", parsed.language, "The default is cpp")
        ->check(CLI::IsMember({"c", "cpp", "rust"}));

    add_command(group, "try", "", action::try_plugin, parsed)
        .group(""); // Hidden: the child of a trial.
}

void describe_culvert(CLI::App& program, invocation& parsed) {
    program.set_version_flag("-v,--version", CULVERT_VERSION);
    program.require_subcommand(1);
    for (const auto side : {CULVERT_SERVER, CULVERT_CLIENT}) {
        auto* command =
            side == CULVERT_SERVER
                ? program.add_subcommand("server", "Run the public end, as frps does")
                : program.add_subcommand("client", "Run the end behind NAT, as frpc does");
        command->set_version_flag("-v,--version", CULVERT_VERSION);
        describe_end(*command, side, parsed);
    }
    add_admin_group(program, parsed);
    describe_plugins(*program.add_subcommand("plugins", "List, check and start plugins"), parsed);

    add_command(program, "token", "Print a strong random value for auth.token", action::print_token,
                parsed);

    auto& schema = add_command(program, "schema", "Print the JSON Schema of a config, for editors",
                               action::print_schema, parsed);
    const auto choose = [&parsed](const std::string& end) {
        parsed.side = end == "server" ? CULVERT_SERVER : CULVERT_CLIENT;
    };
    schema.add_option_function<std::string>("end", choose, "Whose config")
        ->required()
        ->check(CLI::IsMember({"server", "client"}));
    add_plugin_dirs_flag(schema, parsed);
}

/// Nothing unless the first of an end's `words`, flags aside, is none of its own commands.
std::optional<invocation> as_provided_command(const CLI::App& end, culvert_side side,
                                              std::vector<std::string> words) {
    invocation parsed{.what = action::provided_command, .side = side};
    CLI::App host_flags;
    host_flags.allow_extras()->set_help_flag();
    add_config_flags(host_flags, parsed);
    host_flags.parse(words);
    parsed.words = host_flags.remaining();
    const auto is_named = [&](const CLI::App* own) { return own->check_name(parsed.words[0]); };
    const bool is_other = !parsed.words.empty() && !parsed.words[0].starts_with('-') &&
                          end.get_subcommands(is_named).empty();
    return is_other ? std::optional(parsed) : std::nullopt;
}

/// `words` are in reverse, as CLI11 takes them.
std::optional<invocation> find_provided_command(const CLI::App& program,
                                                std::vector<std::string> words) {
    const auto& name = program.get_name();
    if (name == "frps" || name == "frpc") {
        return as_provided_command(program, name == "frps" ? CULVERT_SERVER : CULVERT_CLIENT,
                                   std::move(words));
    }
    if (words.empty() || (words.back() != "server" && words.back() != "client")) {
        return std::nullopt;
    }
    const auto end = std::move(words.back());
    words.pop_back();
    return as_provided_command(*program.get_subcommand(end),
                               end == "server" ? CULVERT_SERVER : CULVERT_CLIENT, std::move(words));
}

bool needs_config(action what) {
    return what == action::run || what == action::verify || what == action::reload ||
           what == action::status || what == action::stop;
}

} // namespace

std::variant<invocation, int> parse_arguments(std::vector<std::string> words) {
    const auto name =
        words.empty() ? "culvert" : std::filesystem::path(words.front()).filename().string();
    invocation parsed;
    CLI::App program("Makes services behind NAT reachable.", name);
    if (name == "frps" || name == "frpc") {
        // Scripts that ask frp for its version want to know what it can talk to.
        program.set_version_flag("-v,--version", std::string(wire::protocol_version));
        describe_end(program, name == "frps" ? CULVERT_SERVER : CULVERT_CLIENT, parsed);
    } else {
        describe_culvert(program, parsed);
    }
    program.failure_message([](const CLI::App* failed, const CLI::Error& error) {
        return "Error: " + std::string(error.what()) + "\n" + failed->help();
    });
    try {
        std::ranges::reverse(words); // CLI11 takes them from the back.
        words.resize(std::max<std::size_t>(words.size(), 1) - 1);
        if (auto provided = find_provided_command(program, words)) {
            return *provided;
        }
        program.parse(words);
        if (parsed.config_path.empty() && needs_config(parsed.what)) {
            throw CLI::RequiredError("--config");
        }
    } catch (const CLI::ParseError& error) {
        return program.exit(error) == 0 ? 0 : 1;
    }
    return parsed;
}

} // namespace culvert::cli
