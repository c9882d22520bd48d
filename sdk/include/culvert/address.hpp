// IP addresses: to and from text, and the questions that rules ask of them.
#pragma once

#include <culvert/abi/base.h>

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

namespace culvert {

using address = culvert_address;

/// What precedes an IPv4 address in its IPv6 form.
inline constexpr std::array<std::uint8_t, 12> v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

[[nodiscard]] inline bool is_v4(const address& where) noexcept {
    return std::equal(v4_prefix.begin(), v4_prefix.end(), std::begin(where.ip));
}

[[nodiscard]] inline bool same_ip(const address& one, const address& other) noexcept {
    return std::ranges::equal(one.ip, other.ip);
}

[[nodiscard]] inline bool same_address(const address& one, const address& other) noexcept {
    return one.port == other.port && same_ip(one, other);
}

[[nodiscard]] inline bool is_loopback(const address& where) noexcept {
    return is_v4(where) ? where.ip[v4_prefix.size()] == 127
                        : std::ranges::equal(where.ip, in6addr_loopback.s6_addr);
}

/// Nothing if `ip` is not a literal address.
[[nodiscard]] inline std::optional<address> parse_ip(const std::string& ip, std::uint16_t port) {
    address parsed{.ip = {}, .port = port};
    if (inet_pton(AF_INET, ip.c_str(), &parsed.ip[v4_prefix.size()]) == 1) {
        std::ranges::copy(v4_prefix, std::begin(parsed.ip));
        return parsed;
    }
    if (inet_pton(AF_INET6, ip.c_str(), parsed.ip) == 1) {
        return parsed;
    }
    return std::nullopt;
}

/// The IPv6 form, also of an IPv4 address.
[[nodiscard]] inline std::string ipv6_text(const address& where) {
    std::array<char, INET6_ADDRSTRLEN> out{};
    return inet_ntop(AF_INET6, where.ip, out.data(), out.size());
}

[[nodiscard]] inline std::string ip_text(const address& where) {
    if (!is_v4(where)) {
        return ipv6_text(where);
    }
    std::array<char, INET_ADDRSTRLEN> out{};
    return inet_ntop(AF_INET, &where.ip[v4_prefix.size()], out.data(), out.size());
}

/// "host:port", with brackets around an IPv6 address.
[[nodiscard]] inline std::string host_and_port(const std::string& host, std::uint16_t port) {
    const bool v6 = host.find(':') != std::string::npos;
    return (v6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

[[nodiscard]] inline std::string to_text(const address& where) {
    return host_and_port(ip_text(where), where.port);
}

} // namespace culvert
