#include "cli/arguments.hpp"

#include "wire/messages.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <filesystem>

namespace culvert::cli {
namespace {

using action = invocation::action;

void add_config_flags(CLI::App& command, invocation& parsed) {
    command.add_option("-c,--config", parsed.config_path, "The config file")->type_name("FILE");
    command.add_flag("--strict_config,--strict-config", parsed.strict,
                     "Refuse unknown keys (the default); =false only warns of them");
}

/// Gives `command` what frps or frpc takes.
void describe_end(CLI::App& command, culvert_side side, invocation& parsed) {
    add_config_flags(command, parsed);
    command.require_subcommand(0, 1);
    command.preparse_callback([&parsed, side](std::size_t) { parsed.side = side; });
    auto* verify = command.add_subcommand("verify", "Check a config file, and start nothing");
    add_config_flags(*verify, parsed);
    verify->callback([&parsed] { parsed.what = action::verify; });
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
    auto* schema =
        program.add_subcommand("schema", "Print the JSON Schema of a config, for editors");
    const auto choose = [&parsed](const std::string& end) {
        parsed.side = end == "server" ? CULVERT_SERVER : CULVERT_CLIENT;
    };
    schema->add_option_function<std::string>("end", choose, "Whose config")
        ->required()
        ->check(CLI::IsMember({"server", "client"}));
    schema
        ->add_option("-c,--config", parsed.config_path,
                     "Include the plugins in this config's pluginDirs")
        ->type_name("FILE");
    schema->callback([&parsed] { parsed.what = action::print_schema; });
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
        program.parse(words);
        if (parsed.config_path.empty() && parsed.what != action::print_schema) {
            throw CLI::RequiredError("--config");
        }
    } catch (const CLI::ParseError& error) {
        return program.exit(error) == 0 ? 0 : 1;
    }
    return parsed;
}

} // namespace culvert::cli
