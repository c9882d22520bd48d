#include "lists.hpp"

#include <culvert/http/target.hpp>

#include <charconv>
#include <utility>

namespace culvert::http {
namespace {

/// The points on which servers differ, as bits.
enum habit : unsigned {
    decodes_slashes = 1U,
    merges_slashes = 2U,
    takes_backslashes = 4U,
    drops_parameters = 8U,
    all_habits = 15U,
};

bool is_authority(std::string_view text) noexcept {
    return std::ranges::all_of(text, [](char letter) {
        return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
               (letter >= '0' && letter <= '9') ||
               std::string_view(".:-_[]~%!$&'()*+,;=").find(letter) != std::string_view::npos;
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

/// What is not a valid escape stays as it is.
std::string unescaped(std::string_view text, unsigned habits) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        auto code = static_cast<unsigned char>(text[at]);
        if (const auto digits = text.substr(at + 1, 2); code == '%' && digits.size() == 2) {
            unsigned char escaped = 0;
            const auto* const end = digits.data() + 2;
            if (std::from_chars(digits.data(), end, escaped, 16).ptr == end &&
                ((escaped != '/' && escaped != '\\') || (habits & decodes_slashes) != 0)) {
                code = escaped;
                at += 2;
            }
        }
        plain += code == '\\' && (habits & takes_backslashes) != 0 ? '/' : static_cast<char>(code);
    }
    return plain;
}

std::string read_with(std::string_view path, unsigned habits) {
    const auto plain = unescaped(path, habits) + '/';
    std::string resolved;
    for (auto rest = std::string_view(plain).substr(1); !rest.empty();) {
        auto segment = take_until('/', rest);
        if ((habits & drops_parameters) != 0) {
            segment = segment.substr(0, segment.find(';'));
        }
        if (segment == ".." && !resolved.empty()) {
            resolved.resize(resolved.rfind('/'));
        }
        if (segment != "." && segment != ".." &&
            (!segment.empty() || (habits & merges_slashes) == 0)) {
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

std::vector<std::string> other_readings(std::string_view path) {
    if (is_plain(path)) {
        return {};
    }
    // A habit that the path gives no occasion for is not worth a pass over it.
    const auto plain = unescaped(path, decodes_slashes);
    const auto has = [&](std::string_view part) { return plain.find(part) != std::string::npos; };
    unsigned in_play = plain != unescaped(path, 0) ? decodes_slashes : 0U;
    in_play |= has("\\") ? takes_backslashes | merges_slashes : 0U;
    in_play |= has(";") ? drops_parameters | merges_slashes : 0U;
    in_play |= has("//") ? merges_slashes : 0U;

    std::vector<std::string> readings{normal_path(path)};
    for (unsigned habits = 0; in_play != 0 && habits <= all_habits; ++habits) {
        if ((habits & ~in_play) != 0) {
            continue;
        }
        if (auto reading = read_with(path, habits); std::ranges::count(readings, reading) == 0) {
            readings.push_back(std::move(reading));
        }
    }
    readings.erase(readings.begin());
    return readings;
}

} // namespace culvert::http
