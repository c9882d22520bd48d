// The command line. Started through a link named frps or frpc, the program is that command.
#pragma once

#include <culvert/abi/base.h>

#include <chrono>
#include <string>
#include <variant>
#include <vector>

namespace culvert::cli {

struct invocation {
    enum class action : std::uint8_t {
        run,
        verify,
        print_schema,
        print_token,
        reload,
        status,
        stop,
        list_plugins,
        check_plugin,
        try_plugin,
        new_plugin,
        provided_command,
    };

    action what = action::run;
    culvert_side side = CULVERT_SERVER;
    std::string config_path;
    bool strict = true;
    bool allows_commands = false;
    bool dry_run = false;
    bool json = false;
    std::chrono::milliseconds api_timeout = std::chrono::seconds(30);
    std::string plugin; ///< A file to check, or the name of a new one.
    std::string language = "cpp";
    std::vector<std::string> words; ///< A command that a plugin provides, and its arguments.
};

/// What to do or, after help, the version or a complaint has been printed, the exit status.
[[nodiscard]] std::variant<invocation, int> parse_arguments(std::vector<std::string> words);

} // namespace culvert::cli
