#include "cli/provided_command.hpp"

#include "client/connector.hpp"
#include "io/log.hpp"
#include "io/loop_pool.hpp"
#include "plugin/lookup.hpp"
#include "plugin/printable.hpp"

#include <culvert/abi/command.h>

#include <sstream>

namespace culvert::cli {
namespace {

/// The exit status of a command, which ends the loop.
struct ending {
    void on_exit(std::int32_t given, culvert_text output) {
        std::istringstream all{std::string(view(output))};
        for (std::string line; std::getline(all, line);) {
            log::print_plain(line);
        }
        status = given;
        io::loop::current().stop();
    }

    int status = 1;
};

int complain_of_usage(std::string_view complaint) {
    fmt::print(stderr, "Error: {}\n", plugin::printable_path(complaint));
    return 1;
}

} // namespace

int run_provided_command(const config::load_options& source,
                         const std::vector<std::string>& words) {
    const auto config = source.path.empty() ? nullptr : config::configuration::load(source);
    const auto plugins = config ? std::shared_ptr<const plugin::catalog>(config, &config->plugins())
                                : std::make_shared<plugin::catalog>(config::read_plugins(source));
    const std::string end = source.side == CULVERT_SERVER ? "server " : "client ";
    const auto* provided = plugins->find(CULVERT_COMMAND_ID, end + words.front());
    if (provided == nullptr) {
        return complain_of_usage("there is no command " + words.front() + "; see --help");
    }

    io::loop_pool loops(1);
    plugin::offer_for_lookup(plugins);
    io::use_resolver(config ? client::make_resolver(*config) : nullptr);
    const on_exit forget_resolver([] { io::use_resolver(nullptr); });
    std::vector<culvert_text> arguments;
    for (const auto& word : std::span(words).subspan(1)) {
        arguments.push_back(text(word));
    }
    ending outcome;
    const callback<std::int32_t, culvert_text> finish = bind<&ending::on_exit>(&outcome);
    culvert_error error{};
    const handle running(provided->table<culvert_command>().start(
        arguments.data(), arguments.size(), config ? config->root().raw() : nullptr,
        finish.function, finish.context, &error));
    if (!running) {
        return complain_of_usage(error.message);
    }
    loops.first().run();
    return outcome.status;
}

} // namespace culvert::cli
