#include "lists.hpp"

#include <culvert/http/target.hpp>

#include <bit>
#include <charconv>
#include <set>
#include <utility>

namespace culvert::http {
namespace {

/// The points on which servers differ, as bits.
enum habit : unsigned {
    decodes_slashes = 1U,
    merges_slashes = 2U,
    takes_backslashes = 4U,
    drops_parameters = 8U,
    keeps_dots = 16U,            ///< It routes by the segments as they stand.
    keeps_escaped_dots = 32U,    ///< It resolves `..`, but not `%2E%2E`.
    keeps_escaped_letters = 64U, ///< It compares before it decodes.
    takes_host = 128U,           ///< It parses the path as a URL, so `//a/b` is `/b` on host `a`.
};

/// A path's size times the number of ways to read it. HTTP/2 can repeat a path for one byte.
constexpr std::size_t most_bytes_read = 128 << 10;

bool is_digit(char letter) noexcept {
    return letter >= '0' && letter <= '9';
}

bool is_alphanumeric(char letter) noexcept {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter);
}

/// Stricter than URLs, lest a backend find another host in "a:80,b", "%62" or "b..".
bool is_authority(std::string_view text) noexcept {
    const auto colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
    const auto host = text.substr(0, colon);
    const auto port = text.substr(std::min(host.size() + 1, text.size()));
    return std::ranges::all_of(port, is_digit) && host.find("..") == std::string_view::npos &&
           std::ranges::all_of(host, [](char letter) {
               return is_alphanumeric(letter) ||
                      std::string_view(".:-_[]~!$&'()*+;=").find(letter) != std::string_view::npos;
           });
}

/// Takes "http://" or the like off the front.
bool take_scheme(std::string_view& url) noexcept {
    const auto scheme = take_until(':', url);
    if (!is_token(scheme) || !url.starts_with("//")) {
        return false;
    }
    url.remove_prefix(2);
    return true;
}

bool decodes(char letter, unsigned habits) noexcept {
    if (letter == '/' || letter == '\\') {
        return (habits & decodes_slashes) != 0;
    }
    if (letter == '.') {
        return (habits & keeps_escaped_dots) == 0;
    }
    return !is_alphanumeric(letter) || (habits & keeps_escaped_letters) == 0;
}

/// What is not a valid escape stays as it is.
std::string unescaped(std::string_view text, unsigned habits) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        auto code = static_cast<unsigned char>(text[at]);
        if (const auto digits = text.substr(at + 1, 2); code == '%' && digits.size() == 2) {
            unsigned char escaped = 0;
            const auto* const end = digits.data() + 2;
            if (std::from_chars(digits.data(), end, escaped, 16).ptr == end &&
                decodes(static_cast<char>(escaped), habits)) {
                code = escaped;
                at += 2;
            }
        }
        plain += code == '\\' && (habits & takes_backslashes) != 0 ? '/' : static_cast<char>(code);
    }
    return plain;
}

std::string read_with(std::string_view path, unsigned habits) {
    if ((habits & takes_host) != 0) {
        const auto end = path.find_first_of("/\\", path.find_first_not_of("/\\"));
        path = end == std::string_view::npos ? "/" : path.substr(end);
    }
    const auto plain = unescaped(path, habits) + '/';
    std::string resolved;
    for (auto rest = std::string_view(plain).substr(1); !rest.empty();) {
        auto segment = take_until('/', rest);
        if ((habits & drops_parameters) != 0) {
            segment = segment.substr(0, segment.find(';'));
        }
        const bool is_step = (segment == "." || segment == "..") && (habits & keeps_dots) == 0;
        if (is_step && segment == ".." && !resolved.empty()) {
            resolved.resize(resolved.rfind('/'));
        }
        if (!is_step && (!segment.empty() || (habits & merges_slashes) == 0)) {
            resolved.append("/").append(segment);
        } else if (rest.empty()) {
            resolved += '/';
        }
    }
    return resolved;
}

/// Whether every server reads it as it stands.
bool is_plain(std::string_view path) noexcept {
    char last = 0;
    return !path.starts_with('/') || std::ranges::none_of(path, [&](char letter) {
        const bool begins_segment = std::exchange(last, letter) == '/';
        return letter == '%' || letter == '\\' || letter == ';' ||
               (begins_segment && (letter == '/' || letter == '.'));
    });
}

/// A habit that the path gives no occasion for is not worth a pass over it.
unsigned habits_in_play(std::string_view path) {
    const auto plain = unescaped(path, decodes_slashes);
    const auto has = [&](std::string_view part) { return plain.find(part) != std::string::npos; };
    unsigned in_play = path.starts_with("//") || path.starts_with("/\\") ? takes_host : 0U;
    in_play |= has("\\") ? takes_backslashes | merges_slashes : 0U;
    in_play |= has(";") ? drops_parameters | merges_slashes : 0U;
    in_play |= has("//") ? merges_slashes : 0U;
    in_play |= has("/.") || has("\\.") ? keeps_dots : 0U;
    for (const unsigned each : {decodes_slashes, keeps_escaped_dots, keeps_escaped_letters}) {
        in_play |= unescaped(path, decodes_slashes ^ each) != plain ? each : 0U;
    }
    return in_play;
}

} // namespace

std::optional<target> target_of(const request_head& request) {
    target found{.authority = request.find("Host"), .resource = request.target};
    if (request.method == "CONNECT" && !request.target.starts_with('/')) {
        found = {.authority = request.target, .for_proxy = true};
    } else if (request.target == "*") {
        if (request.method != "OPTIONS") {
            return std::nullopt;
        }
    } else if (!request.target.starts_with('/')) {
        auto url = request.target;
        if (!take_scheme(url)) {
            return std::nullopt;
        }
        const auto authority = url.substr(0, url.find_first_of("/?"));
        found = {
            .authority = authority, .resource = url.substr(authority.size()), .for_proxy = true};
    }
    found.path = found.resource.substr(0, found.resource.find('?'));
    if (found.path.empty() && request.method != "CONNECT") {
        found.path = "/";
    }
    // Some servers end the path at a `#` and some do not.
    if (!is_authority(found.authority) || (found.for_proxy && found.authority.empty()) ||
        found.path.find('#') != std::string_view::npos) {
        return std::nullopt;
    }
    return found;
}

std::string normal_path(std::string_view path) {
    return is_plain(path) ? std::string(path) : read_with(path, decodes_slashes | merges_slashes);
}

std::optional<std::vector<std::string>> other_readings(std::string_view path) {
    std::vector<std::string> readings;
    const auto in_play = is_plain(path) ? 0U : habits_in_play(path);
    if (in_play == 0) {
        return readings;
    }
    if (path.size() << std::popcount(in_play) > most_bytes_read) {
        return std::nullopt;
    }
    std::set<std::string> seen{normal_path(path)};
    for (unsigned habits = 0; habits <= in_play; ++habits) {
        if ((habits & ~in_play) != 0) {
            continue;
        }
        if (const auto [reading, is_new] = seen.insert(read_with(path, habits)); is_new) {
            readings.push_back(*reading);
        }
    }
    return readings;
}

} // namespace culvert::http
