#include "wire/proxy_header.hpp"

#include <culvert/endian.hpp>

#include <fmt/core.h>

namespace culvert::wire {
namespace {

using namespace std::string_view_literals;

constexpr auto v2_signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr char v2_local = 0x20;
constexpr char v2_proxied = 0x21;
constexpr int v2_ipv4 = 0x10;
constexpr int v2_ipv6 = 0x20;
constexpr int v2_stream = 1;
constexpr int v2_datagram = 2;

std::string big_endian(std::size_t number) {
    std::string bytes(2, '\0');
    store_big<std::uint16_t>(bytes.data(), static_cast<std::uint16_t>(number));
    return bytes;
}

std::string v2_header(const address& source, const address& destination, int transport) {
    std::string kind{v2_local, 0};
    std::string addresses;
    if (source.port != 0) {
        const bool v4 = is_v4(source) && is_v4(destination);
        kind = {v2_proxied, static_cast<char>((v4 ? v2_ipv4 : v2_ipv6) | transport)};
        for (const auto& each : {source, destination}) {
            addresses.append(&each.ip[v4 ? v4_prefix.size() : 0], std::end(each.ip));
        }
        addresses += big_endian(source.port) + big_endian(destination.port);
    }
    return fmt::format("{}{}{}{}", v2_signature, kind, big_endian(addresses.size()), addresses);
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
    return v2_header(source, destination, v2_stream);
}

std::string proxy_header_v2_datagram(const address& source, const address& destination) {
    return v2_header(source, destination, v2_datagram);
}

} // namespace culvert::wire
