#include "config/proxy_wire.hpp"

#include "config/checker.hpp"
#include "config/json_format.hpp"
#include "plugin/letter_case.hpp"
#include "plugin/printable.hpp"

#include <culvert/base.hpp>

#include <fmt/format.h>

namespace culvert::config {
namespace {

using nlohmann::json;

constexpr const char* options_field = "culvert_options";

bool frp_knows(std::string_view field) {
    // clang-format off
    static constexpr auto fields = std::to_array<std::string_view>({
        "proxy_name", "proxy_type", "use_encryption", "use_compression", "bandwidth_limit",
        "bandwidth_limit_mode", "group", "group_key", "metas", "annotations", "remote_port",
        "custom_domains", "subdomain", "locations", "http_user", "http_pwd", "host_header_rewrite",
        "headers", "response_headers", "route_by_http_user", "sk", "allow_users", "multiplexer"});
    // clang-format on
    return std::ranges::count(fields, field) > 0;
}

bool is_zero(const json& value) {
    return value.empty() || value == json(value.type());
}

const json* find(const json& proxy, const std::vector<std::string>& path) {
    const json* at = &proxy;
    for (const std::string& name : path) {
        if (!at->contains(name)) {
            return nullptr;
        }
        at = &(*at)[name];
    }
    return at;
}

/// Puts a copy of `value` at `path`, making the groups on the way.
void place(node& proxy, const std::vector<std::string>& path, const node& value) {
    node* at = &proxy;
    for (const std::string& name : path) {
        const auto found = std::ranges::find(at->children, name, &node::key);
        at = found != at->children.end()
                 ? &*found
                 : &at->children.emplace_back(node{.key = name, .value = node::object{}});
    }
    at->value = value.value;
    at->children = value.children;
}

bool is_set(const node* field) {
    return field != nullptr && !field->is_zero();
}

/// Forgets that a group requires keys which it no longer has.
void drop_stale_requirements(json& group) {
    const auto is_gone = [&](const json& name) {
        return !group["properties"].contains(name.get<std::string_view>());
    };
    if (group.contains("required")) {
        std::erase_if(group["required"].get_ref<json::array_t&>(), is_gone);
    }
    if (group.contains("dependencies")) {
        for (json& needed : group["dependencies"]) {
            std::erase_if(needed.get_ref<json::array_t&>(), is_gone);
        }
    }
}

node parse_body(std::string_view body) {
    document parsed = parse(json_format(), body);
    if (parsed.error || !parsed.root.is<node::object>()) {
        throw failure("malformed proxy: " +
                      (parsed.error ? parsed.error->message : "expected an object"));
    }
    return std::move(parsed.root);
}

} // namespace

proxy_wire::proxy_wire(const schema& composed)
    : default_type_(composed.proxies.any["properties"]["type"]["default"]) {
    for (const auto& [name, keys] : composed.proxies.by_type) {
        proxy_type& type = types_[name];
        try {
            type.keys = collect_fields(keys, {}, type);
        } catch (const failure& error) {
            throw failure(fmt::format("proxy type {}: {}", plugin::printable(name), error.what()));
        }
    }
}

json proxy_wire::collect_fields(const json& group, const std::vector<std::string>& path,
                                proxy_type& type) {
    json kept = group;
    kept["properties"].clear();
    for (const auto& [name, key] : group["properties"].items()) {
        std::vector<std::string> member_path = path;
        member_path.push_back(name);
        if (key.contains("x-wire")) {
            const std::string wire_name = key["x-wire"];
            const field added{.path = member_path,
                              .omitted = key.value("x-wire-omit", json()),
                              .omit_zero = is_zero(key.value("default", json()))};
            if (!type.fields.emplace(wire_name, added).second) {
                throw failure("two keys have the wire name " + plugin::printable(wire_name));
            }
            kept["properties"][name] = key;
        } else if (key.contains("properties")) {
            if (json inner = collect_fields(key, member_path, type); !inner["properties"].empty()) {
                kept["properties"][name] = std::move(inner);
            }
        }
    }
    drop_stale_requirements(kept);
    return kept;
}

std::string proxy_wire::encode(const json& proxy, std::string_view name) const {
    json body;
    for (const auto& [wire_name, key] : types_.at(proxy.at("type")).fields) {
        const json* value = find(proxy, key.path);
        if (value != nullptr && *value != key.omitted && !(key.omit_zero && is_zero(*value))) {
            (frp_knows(wire_name) ? body : body[options_field])[wire_name] = *value;
        }
    }
    body["proxy_name"] = name;
    return body.dump(-1, ' ', false, json::error_handler_t::replace);
}

json proxy_wire::decode(std::string_view body) const {
    const node message = parse_body(body);

    const node* named = message.find("proxy_type");
    if (is_set(named) && !named->is<std::string>()) {
        throw failure("malformed proxy: proxy_type is not a string");
    }
    const std::string_view type_name = is_set(named) ? named->text() : default_type_;
    const auto found = types_.find(type_name);
    if (found == types_.end()) {
        throw failure("unknown proxy type: " + plugin::printable(type_name));
    }
    const proxy_type& type = found->second;

    // What a peer asks for and this end cannot do is refused, never passed over.
    node proxy{.value = node::object{}};
    if (const node* options = message.find(options_field); is_set(options)) {
        if (!options->is<node::object>()) {
            throw failure(fmt::format("malformed proxy: {} is not an object", options_field));
        }
        for (const node& option : options->children) {
            const auto known = std::ranges::find_if(type.fields, [&](const auto& entry) {
                return !frp_knows(entry.first) &&
                       plugin::same_but_for_case(entry.first, option.key);
            });
            if (known == type.fields.end()) {
                throw failure(fmt::format("this server's proxy type {} has no option {}",
                                          plugin::printable(type_name),
                                          plugin::printable(option.key)));
            }
            place(proxy, known->second.path, option);
        }
    }
    for (const auto& [wire_name, key] : type.fields) {
        if (const node* value = frp_knows(wire_name) ? message.find(wire_name) : nullptr) {
            place(proxy, key.path, *value);
        }
    }

    problems found_problems("");
    json checked = checker(found_problems).check(location(proxy), type.keys);
    found_problems.throw_errors();
    return checked;
}

} // namespace culvert::config
