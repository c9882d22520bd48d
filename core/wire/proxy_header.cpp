#include "wire/proxy_header.hpp"

#include <culvert/endian.hpp>

#include <fmt/core.h>

namespace culvert::wire {
namespace {

using namespace std::string_view_literals;

constexpr auto v2_signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr auto v2_local = "\x20\x00"sv;
constexpr auto v2_tcp4 = "\x21\x11"sv;
constexpr auto v2_tcp6 = "\x21\x21"sv; // NOLINT(modernize-raw-string-literal): not text.

std::string big_endian(std::size_t number) {
    std::string bytes(2, '\0');
    store_big<std::uint16_t>(bytes.data(), static_cast<std::uint16_t>(number));
    return bytes;
}

} // namespace

std::string proxy_header_v1(const address& source, const address& destination) {
    if (source.port == 0) {
        return "PROXY UNKNOWN\r\n";
    }
    const bool v4 = is_v4(source) && is_v4(destination);
    const auto as_text = v4 ? ip_text : ipv6_text;
    return fmt::format("PROXY TCP{} {} {} {} {}\r\n", v4 ? 4 : 6, as_text(source),
                       as_text(destination), source.port, destination.port);
}

std::string proxy_header_v2(const address& source, const address& destination) {
    auto kind = v2_local;
    std::string addresses;
    if (source.port != 0) {
        const bool v4 = is_v4(source) && is_v4(destination);
        kind = v4 ? v2_tcp4 : v2_tcp6;
        for (const auto& each : {source, destination}) {
            addresses.append(&each.ip[v4 ? v4_prefix.size() : 0], std::end(each.ip));
        }
        addresses += big_endian(source.port) + big_endian(destination.port);
    }
    return fmt::format("{}{}{}{}", v2_signature, kind, big_endian(addresses.size()), addresses);
}

} // namespace culvert::wire
