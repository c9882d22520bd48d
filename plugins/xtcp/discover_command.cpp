#include "discover_command.hpp"

namespace xtcp {
namespace {

constexpr std::string_view usage = R"(Usage: culvert client nathole discover [OPTIONS]

Options:
  -c,--config FILE                        Take natHoleStunServer and dnsServer from this file
  --nat_hole_stun_server HOST:PORT        The STUN server to ask
  -l,--nat_hole_local_addr HOST:PORT      The address to ask from)";

struct discover_flags {
    std::optional<host_port> server;
    host_port local;
};

discover_flags flags_in(const std::vector<std::string>& words) {
    discover_flags found;
    bool has_command = false;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (*word == "discover" && !std::exchange(has_command, true)) {
            continue;
        }
        const auto equals = word->find('=');
        const auto given = word->substr(0, equals);
        auto flag = given;
        std::ranges::replace(flag, '_', '-');
        const bool is_server = flag == "--nat-hole-stun-server";
        if (!is_server && flag != "--nat-hole-local-addr" && flag != "-l") {
            throw culvert::failure("unexpected argument " + given + "; see --help");
        }
        std::optional<host_port> split;
        if (equals != std::string::npos) {
            split = split_port(word->substr(equals + 1));
        } else if (std::next(word) != words.end()) {
            split = split_port(*++word);
        }
        if (!split || (is_server && (split->host.empty() || split->port == 0))) {
            throw culvert::failure(given + ": expected HOST:PORT");
        }
        (is_server ? found.server.emplace() : found.local) = *split;
    }
    if (!has_command) {
        throw culvert::failure("expected the command discover; see --help");
    }
    return found;
}

} // namespace

discover_command::discover_command(const std::vector<std::string>& words, culvert::value config,
                                   culvert::exit_handler exit)
    : exit_(std::move(exit)) {
    if (std::ranges::any_of(words,
                            [](const auto& word) { return word == "-h" || word == "--help"; })) {
        exit_(0, usage);
        return;
    }
    const auto flags = flags_in(words);
    server_ = flags.server ? *flags.server : stun_servers(config, 0).front();
    culvert_error error{};
    socket_ = culvert::udp_socket({.host = flags.local.host, .port = flags.local.port}, error);
    if (!socket_) {
        print({}, error.message);
        return;
    }
    discovery_.emplace(socket_, std::vector{server_},
                       [this](std::vector<address> mapped, const std::string& reason) {
                           print(std::move(mapped), reason);
                       });
}

void discover_command::print(std::vector<address> mapped, const std::string& error) const {
    if (mapped.empty()) {
        exit_(1, "discover error: " + error);
        return;
    }
    const whereabouts own{std::move(mapped), own_addresses(0)};
    const auto kind = classify(own);
    exit_(0, "STUN server: " + culvert::host_and_port(server_.host, server_.port) +
                 "\nYour NAT type is: " + kind.type() + "\nBehavior is: " + kind.behavior() +
                 "\nExternal address is: [" + culvert::to_text(own.mapped.front()) + " " +
                 culvert::to_text(own.mapped.back()) +
                 "]\nLocal address is: " + culvert::to_text(socket_.local()) +
                 "\nPublic Network: " + (kind.is_public ? "true" : "false"));
}

} // namespace xtcp
