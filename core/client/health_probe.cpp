#include "client/health_probe.hpp"

#include "io/await.hpp"
#include "io/dial.hpp"
#include "plugin/letter_case.hpp"
#include "wire/proxy_header.hpp"

#include <culvert/http/head.hpp>

#include <fmt/core.h>

#include <charconv>

namespace culvert::client {
namespace {

constexpr int most_redirects = 10;

/// Without its fragment, and with escapes for what may not stand in a request line.
std::string as_request_target(std::string_view path) {
    std::string target = path.starts_with('/') ? "" : "/";
    for (const char byte : path.substr(0, path.find('#'))) {
        const auto code = static_cast<unsigned char>(byte);
        target += code > ' ' && code < 0x7f ? std::string(1, byte) : fmt::format("%{:02X}", code);
    }
    return target;
}

/// Passes over interim responses. What follows the head is never looked at.
io::task<probe_answer> read_answer(stream& from) {
    std::string received(http::largest_head, '\0');
    auto unread = std::string_view(received).substr(0, 0);
    for (auto room = std::span(received); !room.empty();) {
        const auto count = co_await io::read_some(from, room);
        room = room.subspan(count);
        auto searched = unread.size();
        unread = {unread.data(), searched + count};
        while (const auto size = http::head_size(unread, std::exchange(searched, 0))) {
            http::response_head head;
            if (!http::parse_response(unread.substr(0, size), "GET", head)) {
                throw failure("the answer is not HTTP");
            }
            if (!head.is_interim()) {
                co_return probe_answer{head.status, std::string(head.find("Location"))};
            }
            unread.remove_prefix(size);
        }
    }
    throw failure("the head of the answer is longer than 64 KiB");
}

/// The port that `authority` names, if its host is `host`.
std::optional<std::uint16_t> port_on(const std::string& host, std::string_view authority) {
    std::uint16_t port = 80;
    const auto colon = authority.rfind(':');
    const bool has_port = colon != std::string_view::npos && !authority.ends_with(']');
    if (has_port) {
        std::from_chars(authority.begin() + colon + 1, authority.end(), port);
    }
    const auto spelt_out = std::string(authority) + (has_port ? "" : ":80");
    return http::same_token(spelt_out, host_and_port(host, port)) ? std::optional(port)
                                                                  : std::nullopt;
}

/// RFC 3986, section 5.2.4, for a path that starts with a slash. Its query is left alone.
std::string without_dot_segments(std::string_view target) {
    auto rest = target.substr(0, target.find('?'));
    const auto query = target.substr(rest.size());
    std::string path;
    while (!rest.empty()) {
        const auto segment = rest.substr(0, rest.find('/', 1));
        rest.remove_prefix(segment.size());
        if (segment == "/.." && !path.empty()) {
            path.resize(path.rfind('/'));
        }
        if (segment != "/." && segment != "/..") {
            path += segment;
        } else if (rest.empty()) {
            path += '/';
        }
    }
    return path.append(query);
}

} // namespace

probe_target redirected(probe_target asked, const std::string& host, std::string_view location) {
    const auto refusal = [whole = location] {
        return failure(fmt::format("it redirects to {:.200}, which a check does not follow",
                                   whole.substr(0, whole.find('?'))));
    };
    if (http::same_token(location.substr(0, 7), "http://")) {
        location.remove_prefix(5);
    }
    std::string base;
    if (location.starts_with("//")) {
        const auto authority = location.substr(2, location.find_first_of("/?#", 2) - 2);
        if (!http::same_token(authority, asked.authority)) {
            const auto port = port_on(host, authority);
            if (!port) {
                throw refusal();
            }
            asked = {.port = *port, .authority = std::string(authority)};
        }
        location.remove_prefix(2 + authority.size());
    } else if (location.find(':') < location.find_first_of("/?#")) {
        throw refusal();
    } else if (!location.starts_with('/')) {
        base = asked.path.substr(0, asked.path.find('?'));
        base.resize(location.starts_with('?') ? base.size() : base.rfind('/') + 1);
    }
    asked.path = without_dot_segments(as_request_target(base.append(location)));
    return asked;
}

health_probe::health_probe(value proxy)
    : host_(proxy["localIP"].text()), is_http_(proxy["healthCheck"]["type"].text() == "http"),
      timeout_(proxy["healthCheck"]["timeoutSeconds"].integer()) {
    first_.port = proxy["localPort"].integer<std::uint16_t>();
    first_.path = as_request_target(proxy["healthCheck"]["path"].text());

    // As in frp, the last of a name counts.
    std::map<std::string, std::string> lines{{"connection", "Connection: close\r\n"},
                                             {"user-agent", "User-Agent: culvert\r\n"}};
    for (const auto header : proxy["healthCheck"]["httpHeaders"].elements()) {
        const auto name = header["name"].text();
        if (http::same_token(name, "host")) {
            first_.authority = header["value"].text();
        } else {
            lines[plugin::lower_case(name)] = name + ": " + header["value"].text() + "\r\n";
        }
    }
    for (const auto& [name, line] : lines) {
        header_lines_ += line;
    }
    if (first_.authority.empty()) {
        first_.authority = host_and_port(host_, first_.port);
    }
    if (const auto version = proxy["transport"]["proxyProtocolVersion"].text(); !version.empty()) {
        proxy_header_ = version == "v1" ? wire::proxy_header_v1 : wire::proxy_header_v2;
    }
}

io::task<> health_probe::run() const {
    return (is_http_ ? follow_redirects() : connect_and_close())
        .within(timeout_, "the local service did not answer in time");
}

io::task<stream> health_probe::dial(std::uint16_t port) const {
    return io::dial({.host = host_, .port = port, .timeout = timeout_});
}

io::task<> health_probe::connect_and_close() const {
    auto connection = co_await dial(first_.port);
    connection.finish();
}

io::task<> health_probe::follow_redirects() const {
    auto target = first_;
    for (int redirects = 0; redirects <= most_redirects; ++redirects) {
        const auto answer = co_await get(target);
        if (answer.status / 100 == 2) {
            co_return;
        }
        if (answer.status / 100 != 3 || answer.location.empty()) {
            throw failure(
                fmt::format("do http health check, StatusCode is [{}] not 2xx", answer.status));
        }
        target = redirected(std::move(target), host_, answer.location);
    }
    throw failure(fmt::format("it redirects more than {} times", most_redirects));
}

io::task<probe_answer> health_probe::get(const probe_target& target) const {
    auto connection = co_await dial(target.port);
    std::string request;
    if (proxy_header_ != nullptr && target.port == first_.port) {
        request = proxy_header_(connection.local(), connection.peer());
    }
    request += fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}\r\n", target.path, target.authority,
                           header_lines_);
    co_await io::write_all(connection, request);
    auto answer = co_await read_answer(connection);
    connection.finish();
    co_return answer;
}

} // namespace culvert::client
