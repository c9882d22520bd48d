#include "cli/admin_commands.hpp"

#include "io/log.hpp"

#include <culvert/admin_client.hpp>

#include <fmt/format.h>

#include <span>
#include <sstream>

namespace culvert::cli {
namespace {

/// Every line goes through `print_plain`, because its text may be the other side's.
template <class... Arguments>
void print_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    log::print_plain(fmt::format(format, std::forward<Arguments>(arguments)...));
}

void print_lines(const std::string& lines) {
    std::istringstream all(lines);
    for (std::string line; std::getline(all, line);) {
        log::print_plain(line);
    }
}

void print_json(const std::string& answer) {
    print_lines(answer.empty() ? "{}" : answer);
}

/// "a, b, c and 12 more"
std::string short_list(const std::vector<std::string>& names) {
    constexpr std::size_t most_names = 8;
    const auto shown = std::span(names).first(std::min(names.size(), most_names));
    const auto left_out = names.size() - shown.size();
    return fmt::format("{}{}", fmt::join(shown, ", "),
                       left_out > 0 ? fmt::format(" and {} more", left_out) : "");
}

void print_names(std::string_view label, const std::vector<std::string>& names) {
    if (!names.empty()) {
        print_line("  {}: {}", label, short_list(names));
    }
}

void print_plan(const admin_client::reload_result& plan) {
    log::print_plain(plan.dry_run ? "dry run: nothing was changed" : "reload success");
    print_names("proxies added", plan.proxies.added);
    print_names("proxies changed", plan.proxies.changed);
    print_names("proxies removed", plan.proxies.removed);
    print_names("proxies kept", plan.proxies.kept);
    print_names("visitors added", plan.visitors.added);
    print_names("visitors changed", plan.visitors.changed);
    print_names("visitors removed", plan.visitors.removed);
    print_names("visitors kept", plan.visitors.kept);
    print_names("plugins added", plan.plugins.added);
    print_names("plugins changed", plan.plugins.changed);
    print_names("plugins removed", plan.plugins.removed);
    print_names("keys changed", plan.changed_keys);
    print_names("needs a restart", plan.needs_restart);
    if (plan.new_login) {
        log::print_plain("  the client logs in anew");
    }
    for (const auto& [name, reason] : plan.refused) {
        print_line("  proxy refused: {}: {}", name, reason);
    }
    for (const auto& note : plan.notes) {
        print_line("  {}", note);
    }
    for (const auto& warning : plan.warnings) {
        print_line("WARNING: {}", warning);
    }
}

using status_row = std::array<std::string_view, 6>;

void print_status_table(std::vector<status_row> rows) {
    rows.insert(rows.begin(), {"Name", "Status", "LocalAddr", "Plugin", "RemoteAddr", "Error"});
    std::vector<std::string> lines(rows.size());
    for (std::size_t column = 0; column < status_row().size(); ++column) {
        std::size_t width = 0;
        for (const auto& row : rows) {
            width = std::max(width, row[column].size());
        }
        for (std::size_t index = 0; index < rows.size(); ++index) {
            lines[index] += fmt::format("{:{}}  ", rows[index][column], width);
        }
    }
    for (const auto& line : lines) {
        log::print_plain(line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

void print_status(const admin_client::status_result& answer) {
    std::map<std::string, std::vector<status_row>> by_type;
    for (const auto& proxy : answer.proxies) {
        auto heading = proxy.type;
        std::ranges::transform(heading, heading.begin(),
                               [](unsigned char letter) { return std::toupper(letter); });
        by_type[heading].push_back({proxy.name, proxy.status, proxy.local_address, proxy.plugin,
                                    proxy.remote_address, proxy.error});
    }
    print_lines("Proxy Status...\n\n");
    for (auto& [heading, rows] : by_type) {
        log::print_plain(heading);
        print_status_table(std::move(rows));
        log::print_plain("");
    }
}

/// A wildcard is no destination, and without a password only loopback is answered.
std::string host_to_call(const std::string& listens_on) {
    if (listens_on == "::") {
        return "::1";
    }
    return listens_on.empty() || listens_on == "0.0.0.0" ? "127.0.0.1" : listens_on;
}

admin_client client_for(const admin_options& options) {
    const auto web = config::read_web_address(options.config);
    if (web.port == 0) {
        throw failure("web server port should be set if you want to use this feature");
    }
    return admin_client({.host = host_to_call(web.addr),
                         .port = web.port,
                         .user = web.user,
                         .password = web.password,
                         .certificate_file = web.cert_file,
                         .timeout = options.timeout});
}

int with_client(const admin_options& options, const auto& command) {
    try {
        command(client_for(options));
        return 0;
    } catch (const admin_client::refusal& cause) {
        print_lines(options.json && cause.body.starts_with('{') ? cause.body : cause.what());
    } catch (const std::exception& cause) {
        print_lines(cause.what());
    }
    return 1;
}

} // namespace

int reload_command(const admin_options& options) {
    return with_client(options, [&](const admin_client& client) {
        const auto plan =
            client.reload({.strict = options.config.strict, .dry_run = options.dry_run});
        options.json ? print_json(plan.json) : print_plan(plan);
    });
}

int status_command(const admin_options& options) {
    return with_client(options, [&](const admin_client& client) {
        const auto answer = client.status();
        options.json ? print_json(answer.json) : print_status(answer);
    });
}

int stop_command(const admin_options& options) {
    return with_client(options, [&](const admin_client& client) {
        client.stop();
        log::print_plain(options.json ? "{}" : "stop success");
    });
}

} // namespace culvert::cli
