#include "admin/routes.hpp"

#include "admin/config_file.hpp"
#include "io/log.hpp"
#include "plugin/inventory.hpp"

#include <nlohmann/json.hpp>

namespace culvert::admin {
namespace {

using nlohmann::json;

/// By the spellings that frp takes. Nothing for any other.
std::optional<bool> boolean_from(std::string_view word) {
    const auto is_among = [&](std::initializer_list<std::string_view> words) {
        return std::ranges::find(words, word) != words.end();
    };
    if (is_among({"1", "t", "T", "true", "True", "TRUE"})) {
        return true;
    }
    if (is_among({"", "0", "f", "F", "false", "False", "FALSE"})) {
        return false;
    }
    return std::nullopt;
}

json json_of(const config::name_changes& names) {
    return {{"added", names.added},
            {"changed", names.changed},
            {"removed", names.removed},
            {"kept", names.kept}};
}

json json_of(const reload_report& report) {
    return {{"dryRun", report.dry_run},
            {"proxies", json_of(report.changed.proxies)},
            {"visitors", json_of(report.changed.visitors)},
            {"plugins", json_of(report.changed.plugins)},
            {"changedKeys", report.changed.keys},
            {"needsRestart", report.needs_restart},
            {"newLogin", report.new_login},
            {"refused", report.after.refused},
            {"warnings", report.warnings},
            {"notes", report.after.notes}};
}

json json_of(const session::proxy_status& proxy) {
    json described{{"name", proxy.name},
                   {"type", proxy.type},
                   {"status", proxy.status},
                   {"err", proxy.error},
                   {"local_addr", proxy.local_address},
                   {"plugin", ""},
                   {"remote_addr", proxy.remote_address}};
    for (const auto& [counter, total] : proxy.counters) {
        described["counters"][counter] = total;
    }
    return described;
}

json json_of(const plugin::plugin_info& described) {
    auto provides = json::array();
    for (const auto& [interface_id, name] : described.provides) {
        provides.push_back({{"interface", interface_id}, {"name", name}});
    }
    return {{"name", described.name},
            {"version", described.version},
            {"description", described.description},
            {"path", described.path},
            {"state", described.state},
            {"provides", provides}};
}

io::task<response> get_status(controls& target, const request& /*asked*/) {
    auto proxies = co_await target.status();
    std::ranges::sort(proxies, {}, &session::proxy_status::name);
    auto by_type = json::object();
    for (const auto& proxy : proxies) {
        by_type[proxy.type].push_back(json_of(proxy));
    }
    co_return response::json(200, by_type);
}

io::task<response> get_reload(controls& target, const request& asked) {
    // frp reads a misspelt boolean as false. For `dryRun`, that would be a real reload.
    const auto dry_run = boolean_from(asked.parameter("dryRun"));
    if (!dry_run) {
        co_return response::error(400, "dryRun must be true or false");
    }
    const reload_request wanted{
        .strict = boolean_from(asked.parameter("strictConfig")).value_or(false),
        .dry_run = *dry_run,
    };
    const auto report = co_await target.reload(wanted);
    co_return response::json(200, json_of(report));
}

io::task<response> post_stop(controls& target, const request& /*asked*/) {
    target.stop();
    co_return response();
}

io::task<response> get_config(controls& target, const request& /*asked*/) {
    try {
        auto content = co_await read_config_file(target.config_path());
        co_return response::text(200, std::move(content));
    } catch (const failure& cause) {
        throw invalid_config(cause.what());
    }
}

io::task<response> put_config(controls& target, const request& asked) {
    if (asked.body.empty()) {
        co_return response::error(400, "body can't be empty");
    }
    co_await target.validate(asked.body);
    co_await replace_config_file(target.config_path(), asked.body);
    log::info("the admin API has replaced {}", target.config_path());
    co_return response();
}

io::task<response> get_plugins(controls& target, const request& /*asked*/) {
    auto plugins = json::array();
    auto all = plugin::describe(target.setup()->configuration().plugins());
    std::ranges::move(target.replaced_plugins(), std::back_inserter(all));
    for (const auto& described : all) {
        plugins.push_back(json_of(described));
    }
    co_return response::json(200, {{"plugins", plugins}});
}

struct route {
    std::string_view method;
    std::string_view path;
    io::task<response> (*handler)(controls&, const request&);
};

constexpr auto routes = std::to_array<route>({
    {"GET", "/api/status", get_status},
    {"GET", "/api/reload", get_reload},
    {"POST", "/api/stop", post_stop},
    {"GET", "/api/config", get_config},
    {"PUT", "/api/config", put_config},
    {"GET", "/api/plugins", get_plugins},
});

response no_route_for(std::string_view path) {
    std::string allowed;
    for (const auto& each : routes) {
        if (each.path == path) {
            allowed.append(allowed.empty() ? "" : ", ").append(each.method);
        }
    }
    return allowed.empty() ? response::text(404, "404 page not found\n")
                           : response{.status = 405, .headers = {{"Allow", allowed}}};
}

} // namespace

io::task<response> respond(controls& target, request asked) {
    const auto* found = std::ranges::find_if(routes, [&](const route& each) {
        return each.method == asked.method && each.path == asked.path;
    });
    if (found == routes.end()) {
        co_return no_route_for(asked.path);
    }
    try {
        co_return co_await found->handler(target, asked);
    } catch (const invalid_config& cause) {
        co_return response::error(400, cause.what());
    } catch (const std::exception& cause) {
        co_return response::error(500, cause.what());
    }
}

} // namespace culvert::admin
