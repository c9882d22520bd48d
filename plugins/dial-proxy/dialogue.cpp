#include "dialogue.hpp"

#include <culvert/address.hpp>
#include <culvert/http/writer.hpp>
#include <culvert/openssl.hpp>

namespace culvert::dial_proxy {
namespace {

constexpr std::size_t longest_head = 16 << 10;

constexpr char socks_version = 5;
constexpr char login_version = 1;
constexpr char method_none = 0;
constexpr char method_password = 2;
constexpr char command_connect = 1;
constexpr char type_v4 = 1;
constexpr char type_name = 3;
constexpr char type_v6 = 4;

constexpr auto wants_credentials = "it wants credentials, or others than those in the URL";
constexpr auto not_socks = "its answer is not SOCKS5";

bool has_credentials(const proxy_url& proxy) {
    return !proxy.user.empty() || !proxy.password.empty();
}

std::string connect_request(const proxy_url& proxy, const std::string& target) {
    http::writer request;
    request.begin_request("CONNECT", target);
    request.add("Host", target);
    if (has_credentials(proxy)) {
        request.add("Proxy-Authorization",
                    "Basic " + openssl::base64(proxy.user + ':' + proxy.password));
    }
    request.end_head(http::framing::none);
    return std::string(request.waiting());
}

std::string behind_length(const std::string& bytes) {
    return static_cast<char>(bytes.size()) + bytes;
}

std::string socks_request(const std::string& host, std::uint16_t port) {
    std::string request{socks_version, command_connect, 0};
    if (const auto literal = parse_ip(host, port)) {
        const auto ip = std::span(literal->ip).subspan(is_v4(*literal) ? v4_prefix.size() : 0);
        request += is_v4(*literal) ? type_v4 : type_v6;
        request.append(ip.begin(), ip.end());
    } else {
        request += type_name + behind_length(host);
    }
    return request + static_cast<char>(port / 256) + static_cast<char>(port % 256);
}

std::string socks_refusal(std::uint8_t code) {
    constexpr std::array reasons{"it has failed",
                                 "its rules forbid the connection",
                                 "it cannot reach the server's network",
                                 "it cannot reach the server",
                                 "the server refused its connection",
                                 "its connection timed out"};
    return code <= reasons.size() ? reasons.at(code - 1U)
                                  : "it answers with code " + std::to_string(code);
}

} // namespace

dialogue::dialogue(const proxy_url& proxy, const std::string& host, std::uint16_t port)
    : awaited_(proxy.scheme == proxy_url::kind::socks5 ? answer::socks_method : answer::http_head) {
    if (!is_plain_host(host)) {
        throw failure("the server's name cannot be sent to a proxy");
    }
    if (awaited_ == answer::http_head) {
        outgoing_ = connect_request(proxy, host_and_port(host, port));
        return;
    }
    std::string methods{method_none};
    if (has_credentials(proxy)) {
        methods += method_password;
        socks_login_ = login_version + behind_length(proxy.user) + behind_length(proxy.password);
    }
    outgoing_ = socks_version + behind_length(methods);
    socks_request_ = socks_request(host, port);
}

void dialogue::hear(std::string_view bytes) {
    auto searched = heard_.size();
    heard_ += bytes;
    while (const auto taken = take_answer(std::exchange(searched, 0))) {
        heard_.erase(0, taken);
    }
}

std::size_t dialogue::take_answer(std::size_t searched) {
    if (heard_.size() < 2) {
        return 0;
    }
    switch (awaited_) {
    case answer::http_head:
        return take_head(searched);
    case answer::socks_method:
        return take_method();
    case answer::socks_login:
        return take_login();
    case answer::socks_reply:
        return take_reply();
    default:
        return 0;
    }
}

std::size_t dialogue::take_head(std::size_t searched) {
    const auto size = http::head_size(heard_, searched);
    if (size == 0 && heard_.size() < longest_head) {
        return 0;
    }
    http::response_head response;
    if (size == 0 || !http::parse_response({heard_.data(), size}, "CONNECT", response)) {
        throw failure("its answer is not HTTP, or is longer than 16 KiB");
    }
    if (response.status == 407) {
        throw failure(wants_credentials);
    }
    if (response.status / 100 != 2) {
        throw failure("it answers with status " + std::to_string(response.status));
    }
    awaited_ = answer::none;
    return size;
}

std::size_t dialogue::take_method() {
    if (heard_[0] != socks_version) {
        throw failure(not_socks);
    }
    if (heard_[1] == method_none) {
        outgoing_ += socks_request_;
        awaited_ = answer::socks_reply;
    } else if (heard_[1] == method_password && !socks_login_.empty()) {
        outgoing_ += socks_login_;
        awaited_ = answer::socks_login;
    } else {
        throw failure(wants_credentials);
    }
    return 2;
}

std::size_t dialogue::take_login() {
    if (heard_[1] != 0) {
        throw failure(wants_credentials);
    }
    outgoing_ += socks_request_;
    awaited_ = answer::socks_reply;
    return 2;
}

/// Version, code, a reserved byte, and then an address and a port that are of no use to us.
std::size_t dialogue::take_reply() {
    if (heard_[1] != 0) {
        throw failure(socks_refusal(static_cast<std::uint8_t>(heard_[1])));
    }
    if (heard_.size() < 5) {
        return 0;
    }
    std::size_t size = 4 + sizeof(std::uint16_t);
    switch (heard_[3]) {
    case type_v4:
        size += sizeof(in_addr);
        break;
    case type_v6:
        size += sizeof(in6_addr);
        break;
    case type_name:
        size += 1U + static_cast<std::uint8_t>(heard_[4]);
        break;
    default:
        throw failure(not_socks);
    }
    if (heard_.size() < size) {
        return 0;
    }
    awaited_ = answer::none;
    return size;
}

} // namespace culvert::dial_proxy
