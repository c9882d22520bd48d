// The admin API's routes, and its JSON as typed results. Absent fields read as empty.

#include "call.hpp"

#include <nlohmann/json.hpp>

namespace culvert {
namespace {

using nlohmann::json;

admin_http::clock::time_point deadline_of(const admin_client::options& chosen) {
    constexpr std::chrono::milliseconds longest = std::chrono::years(1); // Far from overflow.
    return admin_http::clock::now() + std::min(chosen.timeout, longest);
}

std::string describe_refusal(unsigned status, const std::string& body) {
    const auto parsed = json::parse(body, nullptr, false);
    auto message = parsed.contains("Msg") && parsed["Msg"].is_string()
                       ? parsed["Msg"].get<std::string>()
                       : body;
    message.erase(message.find_last_not_of("\r\n") + 1);
    return "api status code [" + std::to_string(status) + (message.empty() ? "]" : "]\n") + message;
}

template <class T>
void read_field(const json& object, const char* key, T& into) {
    if (object.contains(key)) {
        object[key].get_to(into);
    }
}

void read_field(const json& object, const char* key, admin_client::name_changes& into) {
    if (object.contains(key)) {
        read_field(object[key], "added", into.added);
        read_field(object[key], "changed", into.changed);
        read_field(object[key], "removed", into.removed);
        read_field(object[key], "kept", into.kept);
    }
}

void read_fields(const json& report, admin_client::reload_result& into) {
    read_field(report, "dryRun", into.dry_run);
    read_field(report, "proxies", into.proxies);
    read_field(report, "visitors", into.visitors);
    read_field(report, "plugins", into.plugins);
    read_field(report, "changedKeys", into.changed_keys);
    read_field(report, "needsRestart", into.needs_restart);
    read_field(report, "newLogin", into.new_login);
    read_field(report, "refused", into.refused);
    read_field(report, "warnings", into.warnings);
    read_field(report, "notes", into.notes);
}

void read_fields(const json& by_type, admin_client::status_result& into) {
    for (const auto& of_one_type : by_type) {
        for (const auto& entry : of_one_type) {
            auto& proxy = into.proxies.emplace_back();
            entry.at("name").get_to(proxy.name);
            read_field(entry, "type", proxy.type);
            read_field(entry, "status", proxy.status);
            read_field(entry, "err", proxy.error);
            read_field(entry, "local_addr", proxy.local_address);
            read_field(entry, "plugin", proxy.plugin);
            read_field(entry, "remote_addr", proxy.remote_address);
        }
    }
}

template <class Result>
Result result_from(std::string body) {
    Result result;
    result.json = std::move(body);
    try {
        if (!result.json.empty()) {
            read_fields(json::parse(result.json), result);
        }
    } catch (const json::exception&) {
        throw admin_client::error("the answer is not the admin API's JSON");
    }
    return result;
}

/// frpc would ignore `dryRun` and reload. It is known by having no plugins to list.
void require_dry_runs(const admin_client::options& server, admin_http::clock::time_point deadline) {
    try {
        admin_http::call(server, "GET", "/api/plugins", deadline);
    } catch (const admin_client::refusal& cause) {
        if (cause.status == 404) {
            throw admin_client::error("the other side is not Culvert, and cannot do a dry run");
        }
        throw;
    }
}

} // namespace

admin_client::refusal::refusal(unsigned code, std::string answer)
    : error(describe_refusal(code, answer)), status(code), body(std::move(answer)) {}

admin_client::reload_result admin_client::reload(reload_options how) const {
    const auto deadline = deadline_of(options_);
    std::string target = "/api/reload?strictConfig=";
    target += how.strict ? "true" : "false";
    if (how.dry_run) {
        require_dry_runs(options_, deadline);
        target += "&dryRun=true";
    }
    return result_from<reload_result>(admin_http::call(options_, "GET", target, deadline));
}

admin_client::status_result admin_client::status() const {
    return result_from<status_result>(
        admin_http::call(options_, "GET", "/api/status", deadline_of(options_)));
}

void admin_client::stop() const {
    admin_http::call(options_, "POST", "/api/stop", deadline_of(options_));
}

} // namespace culvert
