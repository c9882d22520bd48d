// The URL of a proxy to dial through: `SCHEME://[USER[:PASSWORD]@]HOST[:PORT]`.
#pragma once

#include <culvert/address.hpp>
#include <culvert/base.hpp>

#include <charconv>
#include <cstdint>

namespace culvert {

/// Whether the text can stand for a host in a request, without ending a word or a line there.
[[nodiscard]] inline bool is_plain_host(std::string_view host) noexcept {
    constexpr std::size_t longest = 255;
    const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
    return !host.empty() && host.size() <= longest && std::ranges::all_of(host, is_plain);
}

/// Whether a connection to the host ends on loopback, as far as its text tells.
[[nodiscard]] inline bool stands_for_loopback(const std::string& host) {
    const auto literal = parse_ip(host, 0);
    return host == "localhost" || host == "0.0.0.0" || host == "::" ||
           (literal && is_loopback(*literal));
}

class proxy_url {
public:
    enum class kind : std::uint8_t { http, https, socks5 };

    /// Throws `failure`, whose message quotes nothing of `url`: it may hold a password.
    explicit proxy_url(std::string_view url) {
        take_scheme(url);
        if (const auto at = url.rfind('@'); at != std::string_view::npos) {
            read_credentials(url.substr(0, at));
            url.remove_prefix(at + 1);
        }
        read_place(url.substr(0, url.find('/')));
    }

    kind scheme = kind::http;
    std::string user;
    std::string password;
    std::string host;
    std::uint16_t port = 80;

private:
    void take_scheme(std::string_view& url) {
        const auto end = url.find("://");
        std::string name(url.substr(0, end == std::string_view::npos ? 0 : end));
        for (char& letter : name) {
            letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
        }
        if (name == "https") {
            scheme = kind::https;
            port = 443;
        } else if (name == "socks5" || name == "socks5h") {
            scheme = kind::socks5;
            port = 1080;
        } else if (name == "ntlm") {
            throw failure("NTLM proxies are not supported; run a relay such as Cntlm, and give its "
                          "http:// URL");
        } else if (name != "http") {
            throw failure("expected a URL that starts with http://, https:// or socks5://");
        }
        url.remove_prefix(end + 3);
    }

    void read_credentials(std::string_view both) {
        constexpr std::size_t longest_in_socks = 255;
        const auto colon = std::min(both.find(':'), both.size());
        user = unescaped(both.substr(0, colon));
        password = unescaped(both.substr(std::min(colon + 1, both.size())));
        if (scheme == kind::socks5 && std::max(user.size(), password.size()) > longest_in_socks) {
            throw failure("SOCKS5 allows a user and a password of 255 bytes each");
        }
    }

    void read_place(std::string_view place) {
        const auto colon = place.rfind(':');
        if (colon != std::string_view::npos && !place.ends_with(']')) {
            if (!is_number(place.substr(colon + 1), port, 10) || port == 0) {
                throw failure("expected a port from 1 to 65535 in the URL");
            }
            place = place.substr(0, colon);
        }
        const bool bracketed = place.starts_with('[') && place.ends_with(']');
        host = bracketed ? place.substr(1, place.size() - 2) : place;
        if (!is_plain_host(host) || (!bracketed && host.find(':') != std::string::npos)) {
            throw failure("expected a host in the URL, in brackets if it is an IPv6 address");
        }
    }

    static std::string unescaped(std::string_view text) {
        std::string plain;
        for (std::size_t at = 0; at < text.size(); ++at) {
            auto byte = static_cast<std::uint8_t>(text[at]);
            if (byte == '%') {
                if (text.size() - at < 3 || !is_number(text.substr(at + 1, 2), byte, 16)) {
                    throw failure("expected two hex digits after each % in the URL");
                }
                at += 2;
            }
            plain += static_cast<char>(byte);
        }
        return plain;
    }

    static bool is_number(std::string_view digits, auto& into, int base) noexcept {
        const auto* last = std::to_address(digits.end());
        const auto [end, error] =
            std::from_chars(std::to_address(digits.begin()), last, into, base);
        return error == std::errc() && end == last;
    }
};

} // namespace culvert
