#include "upgrade.hpp"

#include <culvert/address.hpp>
#include <culvert/http/writer.hpp>
#include <culvert/openssl.hpp>
#include <culvert/proxy_url.hpp>

#include <openssl/sha.h>

namespace culvert::websocket {
namespace {

constexpr std::string_view version = "13";

std::string accept_value(std::string_view nonce) {
    const auto salted = std::string(nonce) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    std::string digest(SHA_DIGEST_LENGTH, '\0');
    SHA1(openssl::bytes(salted), salted.size(), openssl::writable(digest));
    return openssl::base64(digest);
}

std::string host_in(value config) {
    const bool is_secure = config["transport"]["protocol"].text() == "wss";
    auto name = is_secure ? config.at_path("transport.tls.serverName").text() : "";
    if (name.empty()) {
        name = config["serverAddr"].text();
    }
    if (!is_plain_host(name)) {
        throw failure("the server's name cannot stand in a Host header");
    }
    const auto port = config["serverPort"].integer<std::uint16_t>();
    const auto host = host_and_port(name, port);
    return port == (is_secure ? 443 : 80) ? host.substr(0, host.rfind(':')) : host;
}

void check_header(const std::string& name, std::string_view content) {
    const std::string key = "transport.websocket.headers: ";
    if (!http::is_token(name) || !http::is_field_value(content)) {
        throw failure(key + "expected names without spaces, and values without line breaks");
    }
    for (const auto* ours :
         {"Connection", "Upgrade", "Content-Length", "Transfer-Encoding", "Sec-WebSocket-Key",
          "Sec-WebSocket-Version", "Sec-WebSocket-Extensions"}) {
        if (http::same_token(name, ours)) {
            throw failure(key + name + " belongs to the handshake, and cannot be set");
        }
    }
}

bool names_this_machine(std::string_view host) {
    if (!host.ends_with(']')) {
        host = host.substr(0, host.rfind(':'));
    }
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    return stands_for_loopback(std::string(host));
}

/// A client on this machine names it in Host, and repeats that in Origin, which no web page can.
bool is_forwarded(const http::request_head& request) {
    const auto is_there = [&](const char* name) { return request.count(name) > 0; };
    const auto host = request.find("Host");
    return !names_this_machine(host) || request.find("Origin") != "http://" + std::string(host) ||
           std::ranges::any_of(std::array{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host",
                                          "X-Forwarded-Proto", "X-Real-IP"},
                               is_there);
}

verdict refuse(unsigned status, std::string_view phrase, std::string why) {
    http::writer response;
    response.begin_response(status, phrase);
    if (status == 426) {
        response.add("Upgrade", "websocket");
        response.add("Sec-WebSocket-Version", version);
    }
    response.add("Connection", "close");
    response.add("Content-Length", "0");
    response.end_head(http::framing::none);
    return {.response = std::string(response.waiting()), .refusal = std::move(why)};
}

} // namespace

std::string request_from(value config) {
    const auto settings = config["transport"]["websocket"];
    http::writer request;
    request.begin_request("GET", settings["path"].text());
    auto host = host_in(config);
    std::string origin;
    for (const auto& name : settings["headers"].keys()) {
        const auto content = settings["headers"][name].text();
        check_header(name, content);
        if (http::same_token(name, "Host")) {
            host = content;
        } else if (http::same_token(name, "Origin")) {
            origin = content;
        } else {
            request.add(name, content);
        }
    }
    request.add("Host", host);
    request.add("Origin", origin.empty() ? "http://" + host : origin); // frps demands one.
    request.add("Upgrade", "websocket");
    request.add("Connection", "Upgrade");
    request.add("Sec-WebSocket-Version", version);
    return std::string(request.waiting());
}

std::string with_key(std::string_view request, std::string_view nonce) {
    return std::string(request) + "Sec-WebSocket-Key: " + std::string(nonce) + "\r\n\r\n";
}

std::string objection_to(std::string_view head, std::string_view nonce) {
    http::response_head response;
    if (!http::parse_response(head, "GET", response)) {
        return "the server's answer is not HTTP";
    }
    if (response.status != 101) {
        return "the server answers the upgrade with status " + std::to_string(response.status);
    }
    if (!http::same_token(response.upgrade(), "websocket") ||
        response.find("Sec-WebSocket-Accept") != accept_value(nonce) ||
        response.count("Sec-WebSocket-Extensions") > 0) {
        return "the server's answer does not match the upgrade that was asked for";
    }
    return {};
}

verdict judge(std::string_view head, std::string_view path) {
    http::request_head request;
    if (http::parse_request(head, request) != 0 || request.method != "GET" ||
        request.body != http::framing::none) {
        return refuse(400, "Bad Request", "a malformed request");
    }
    if (request.target.substr(0, request.target.find('?')) != path.substr(0, path.find('?'))) {
        return refuse(404, "Not Found", "a request for another path than transport.websocket.path");
    }
    const auto nonce = request.find("Sec-WebSocket-Key");
    if (!http::same_token(request.upgrade(), "websocket") || nonce.empty() ||
        request.find("Sec-WebSocket-Version") != version) {
        return refuse(
            426, "Upgrade Required",
            "a request for no upgrade; a front proxy must pass on Upgrade and Connection");
    }
    http::writer response;
    response.begin_response(101, "Switching Protocols");
    response.add("Upgrade", "websocket");
    response.add("Connection", "Upgrade");
    response.add("Sec-WebSocket-Accept", accept_value(nonce));
    response.end_head(http::framing::none);
    return {.response = std::string(response.waiting()), .is_forwarded = is_forwarded(request)};
}

} // namespace culvert::websocket
