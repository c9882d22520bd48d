#include "cli/commands.hpp"

#include "cli/process.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace culvert::cli {
namespace {

std::string bundled_plugins() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
           CULVERT_PLUGIN_DIR;
}

std::shared_ptr<const config::configuration> load(const invocation& command) {
    return config::configuration::load({.side = command.side,
                                        .path = command.config_path,
                                        .bundled_plugins = bundled_plugins(),
                                        .strict = command.strict});
}

void print_schema(const invocation& command) {
    const auto schema =
        command.config_path.empty()
            ? config::composed_schema(command.side, plugin::catalog({bundled_plugins()}, host()))
            : config::composed_schema(command.side, load(command)->plugins());
    fmt::print("{}\n", schema);
}

int dispatch(const invocation& command) {
    if (command.what == invocation::action::print_schema) {
        print_schema(command);
        return 0;
    }
    auto config = load(command);
    for (const auto& warning : config->warnings()) {
        fmt::print("WARNING: {}\n", warning);
    }
    if (command.what == invocation::action::verify) {
        fmt::print("{}: the configuration file {} syntax is ok\n",
                   command.side == CULVERT_SERVER ? "frps" : "frpc", command.config_path);
        return 0;
    }
    return run_end(command.side, std::move(config));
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
