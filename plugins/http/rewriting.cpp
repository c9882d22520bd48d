#include "rewriting.hpp"

namespace culvert::http {
namespace {

constexpr std::size_t most_rules = 128;

constexpr std::string_view forwarded_for = "X-Forwarded-For";
constexpr std::string_view forwarded_host = "X-Forwarded-Host";
constexpr std::string_view forwarded_proto = "X-Forwarded-Proto";

bool sets(const header_rules::fields& rules, std::string_view name) noexcept {
    return std::ranges::any_of(rules,
                               [&](const auto& rule) { return same_token(rule.first, name); });
}

/// HTTP/1 ignores blanks around a value, and to HTTP/2 they make the whole message malformed.
std::string without_outer_blanks(std::string text) {
    text.erase(text.find_last_not_of(" \t") + 1);
    text.erase(0, text.find_first_not_of(" \t"));
    return text;
}

header_rules::fields rules_in(value proxy, const std::string& key,
                              std::vector<std::string>& left_out) {
    const auto set = proxy[key]["set"];
    const auto names = set.keys();
    if (names.size() > most_rules) {
        throw failure(key + ".set has more than 128 headers");
    }
    header_rules::fields rules;
    for (const auto& name : names) {
        auto text = without_outer_blanks(set[name].text());
        if (!is_token(name) || !is_field_value(text)) {
            throw failure(std::string(key).append(".set: [").append(name).append(
                "] is not a header's name, or its value has a control character"));
        }
        if (is_hop_by_hop(name) || same_token(name, "Content-Length") || same_token(name, "Host")) {
            left_out.push_back(name);
        } else if (!sets(rules, name)) {
            rules.emplace_back(name, std::move(text));
        }
    }
    return rules;
}

/// Drops the hop-by-hop fields, except that a tunnel's credentials are between its two ends.
void drop_hop_by_hop_but(head& message, bool is_connect, std::string_view proxy_field) {
    std::vector<field> kept;
    if (is_connect) {
        std::ranges::copy_if(message.fields, std::back_inserter(kept),
                             [&](const field& each) { return same_token(each.name, proxy_field); });
    }
    message.drop_hop_by_hop();
    message.fields.insert(message.fields.end(), kept.begin(), kept.end());
}

void add_upgrade(head& message, std::string_view protocols) {
    message.fields.push_back({"Connection", "Upgrade"});
    message.fields.push_back({"Upgrade", protocols});
}

/// Passing on a switch to HTTP/2 would let the requests inside it go unrouted and unchecked.
std::string_view upgrade_to_pass_on(const request_head& request) noexcept {
    const auto protocols = request.upgrade();
    if (protocols.empty() || request.body != framing::none) {
        return {};
    }
    const auto is_listed = [&](auto name) { return request.lists("Upgrade", name); };
    const auto names = {"h2c", "h2", "HTTP/2", "HTTP/2.0"};
    return std::ranges::any_of(names, is_listed) ? "" : protocols;
}

void write_forwarding(writer& out, const request_head& request, std::string_view authority,
                      const header_rules& rules, const user_context& user) {
    if (!sets(rules.on_request, forwarded_for)) {
        std::string chain;
        for (const auto& each : request.fields) {
            if (same_token(each.name, forwarded_for) && !each.value.empty()) {
                chain.append(each.value).append(", ");
            }
        }
        out.add(forwarded_for, chain.empty() ? user.ip() : chain.append(user.ip()));
    }
    const auto add_if_absent = [&](std::string_view name, std::string_view text) {
        if (request.count(name) == 0 && !sets(rules.on_request, name)) {
            out.add(name, text);
        }
    };
    add_if_absent(forwarded_host, authority);
    add_if_absent(forwarded_proto, user.way_in().is_secure() ? "https" : "http");
}

} // namespace

header_rules::header_rules(value proxy) : host(proxy["hostHeaderRewrite"].text()) {
    if (!is_field_value(host)) {
        throw failure("hostHeaderRewrite has a control character");
    }
    on_request = rules_in(proxy, "requestHeaders", left_out);
    on_response = rules_in(proxy, "responseHeaders", left_out);
}

bool is_about_forwarding(std::string_view name) noexcept {
    // To CGI and its heirs, an underscore is a hyphen.
    const auto is_dash = [&](std::size_t at) { return name[at] == '-' || name[at] == '_'; };
    return same_token(name, "Forwarded") ||
           (name.size() > 11 && is_dash(1) && is_dash(11) && same_token(name.substr(0, 1), "X") &&
            same_token(name.substr(2, 9), "Forwarded"));
}

bool ends_connection(const request_head& request) noexcept {
    const auto method = request.method;
    return method == "CONNECT" ||
           (request.body != framing::none &&
            (method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE"));
}

void strip_request(request_head& request, const user_context& user) {
    const auto protocols = upgrade_to_pass_on(request);
    const bool takes_trailers = request.lists("TE", "trailers");
    const bool says_no_body = request.body == framing::none &&
                              (request.method == "POST" || request.method == "PUT" ||
                               request.method == "PATCH" || request.count("Content-Length") > 0);

    drop_hop_by_hop_but(request, request.method == "CONNECT", "Proxy-Authorization");
    std::erase_if(request.fields, [&](const field& each) {
        return same_token(each.name, "Host") || same_token(each.name, "Content-Length") ||
               (!user.is_trusted() && is_about_forwarding(each.name));
    });

    if (!protocols.empty()) {
        add_upgrade(request, protocols);
    }
    if (ends_connection(request)) {
        request.fields.push_back({"Connection", "close"});
    }
    if (takes_trailers) {
        request.fields.push_back({"TE", "trailers"});
    }
    if (says_no_body) {
        request.fields.push_back({"Content-Length", "0"});
    }
}

void write_request(writer& out, const request_head& request, std::string_view authority,
                   const header_rules& rules, const user_context& user) {
    out.begin_request(request.method, request.target);
    out.add("Host", rules.host.empty() || request.method == "CONNECT" ? authority : rules.host);
    for (const auto& each : request.fields) {
        if (!same_token(each.name, forwarded_for) && !sets(rules.on_request, each.name)) {
            out.add(each.name, each.value);
        }
    }
    write_forwarding(out, request, authority, rules, user);
    for (const auto& [name, text] : rules.on_request) {
        out.add(name, text);
    }
    if (request.body == framing::sized) {
        out.add("Content-Length", std::to_string(request.length));
    }
    out.end_head(request.body);
}

void rewrite_response(response_head& response, const request_head& request,
                      const header_rules& rules) {
    const auto protocols = response.status == 101 ? response.find("Upgrade") : "";
    const bool has_no_length =
        response.status < 200 || response.status == 204 || response.body == framing::until_end;

    drop_hop_by_hop_but(response, request.method == "CONNECT", "Proxy-Authenticate");
    std::erase_if(response.fields, [&](const field& each) {
        return (has_no_length && same_token(each.name, "Content-Length")) ||
               sets(rules.on_response, each.name);
    });

    if (!protocols.empty()) {
        add_upgrade(response, protocols);
    }
    if (!response.is_interim()) {
        for (const auto& [name, text] : rules.on_response) {
            response.fields.push_back({name, text});
        }
    }
}

} // namespace culvert::http
