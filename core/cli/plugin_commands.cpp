#include "cli/plugin_commands.hpp"

#include "config/config.hpp"
#include "plugin/inventory.hpp"
#include "plugin/module.hpp"
#include "plugin/printable.hpp"
#include "plugin/trial.hpp"

#include <fmt/format.h>

#include <array>

namespace culvert::cli {
namespace {

/// "proxy" for "culvert.proxy/1". Any other interface keeps its whole id.
std::string_view kind_of(std::string_view interface_id) {
    constexpr std::string_view prefix = "culvert.";
    constexpr std::string_view suffix = "/1";
    if (interface_id.starts_with(prefix) && interface_id.ends_with(suffix)) {
        interface_id.remove_prefix(prefix.size());
        interface_id.remove_suffix(suffix.size());
    }
    return interface_id;
}

std::string provisions_of(const plugin::plugin_info& info) {
    std::vector<std::string> each;
    each.reserve(info.provides.size());
    for (const auto& [interface_id, name] : info.provides) {
        each.push_back(plugin::printable(fmt::format("{} {}", kind_of(interface_id), name)));
    }
    return fmt::format("{}", fmt::join(each, ", "));
}

void print_plugin_table(const std::vector<plugin::plugin_info>& plugins) {
    std::vector<std::array<std::string, 4>> rows{{"NAME", "VERSION", "PROVIDES", "FILE"}};
    for (const plugin::plugin_info& info : plugins) {
        rows.push_back({plugin::printable(info.name), plugin::printable(info.version),
                        provisions_of(info), plugin::printable_path(info.path)});
    }
    std::array<std::size_t, 3> widths{};
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    for (const auto& [name, version, provides, file] : rows) {
        fmt::print("{:{}}  {:{}}  {:{}}  {}\n", name, widths[0], version, widths[1], provides,
                   widths[2], file);
    }
}

void print_plugin_json(const std::vector<plugin::plugin_info>& plugins) {
    using nlohmann::json;
    json all = json::array();
    for (const plugin::plugin_info& info : plugins) {
        json provides = json::array();
        for (const auto& [interface_id, name] : info.provides) {
            provides.push_back({{"interface", interface_id}, {"name", name}});
        }
        all.push_back({{"name", info.name},
                       {"version", info.version},
                       {"description", info.description},
                       {"path", info.path},
                       {"state", info.state},
                       {"provides", std::move(provides)}});
    }
    fmt::print("{}\n", all.dump(2, ' ', false, json::error_handler_t::replace));
}

} // namespace

int list_plugins(const plugin::catalog& plugins, bool json) {
    (json ? print_plugin_json : print_plugin_table)(plugin::describe(plugins));
    return 0;
}

int check_plugin(const std::string& file, const std::string& bundled_plugins,
                 const std::string& trial_program) {
    try {
        plugin::catalog plugins({bundled_plugins}, host());
        const auto candidate = plugins.add_file(file, {.trial_program = trial_program});
        config::check_plugin_keys(plugins);
        candidate->try_once();
        const plugin::plugin_info info = candidate->info();
        fmt::print("{}: ok: {} {} provides {}\n", plugin::printable_path(file),
                   plugin::printable(info.name), plugin::printable(info.version),
                   provisions_of(info));
        return 0;
    } catch (const failure& cause) {
        fmt::print("{}\n", cause.what());
        return 1;
    }
}

int try_plugin() {
    plugin::answer_trial(host());
}

} // namespace culvert::cli
