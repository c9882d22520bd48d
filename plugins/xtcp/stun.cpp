#include "stun.hpp"

#include <culvert/endian.hpp>

#include <map>

namespace xtcp::stun {
namespace {

constexpr std::size_t header_bytes = 20;
constexpr std::string_view cookie = "\x21\x12\xa4\x42";

constexpr std::uint16_t binding_request = 0x0001;
constexpr std::uint16_t binding_success = 0x0101;

constexpr std::uint16_t mapped_address = 0x0001;
constexpr std::uint16_t change_request = 0x0003;
constexpr std::uint16_t changed_address = 0x0005;
constexpr std::uint16_t xor_mapped_address = 0x0020;
constexpr std::uint16_t first_optional = 0x8000;
constexpr std::uint16_t response_origin = 0x802b;
constexpr std::uint16_t other_address = 0x802c;

using attribute_table = std::map<std::uint16_t, std::string_view>;

std::uint16_t number_at(std::string_view bytes, std::size_t offset) {
    return culvert::load_big<std::uint16_t>(&bytes[offset]);
}

std::string two_bytes(std::size_t number) {
    std::string bytes(2, '\0');
    culvert::store_big<std::uint16_t>(bytes.data(), static_cast<std::uint16_t>(number));
    return bytes;
}

std::string packet(std::uint16_t type, std::string_view id, const std::string& attributes) {
    return (two_bytes(type) + two_bytes(attributes.size())).append(cookie).append(id) + attributes;
}

/// Nothing unless the datagram is a whole message of that type.
std::optional<attribute_table> attributes_of(std::string_view datagram, std::uint16_t type) {
    if (datagram.size() < header_bytes || number_at(datagram, 0) != type ||
        number_at(datagram, 2) != datagram.size() - header_bytes ||
        datagram.substr(4, cookie.size()) != cookie) {
        return std::nullopt;
    }
    attribute_table found;
    for (auto rest = datagram.substr(header_bytes); !rest.empty();) {
        const std::size_t size = rest.size() >= 4 ? number_at(rest, 2) : 0;
        const auto padded = 4 + ((size + 3) / 4 * 4);
        if (rest.size() < padded) {
            return std::nullopt;
        }
        found.emplace(number_at(rest, 0), rest.substr(4, size));
        rest.remove_prefix(padded);
    }
    return found;
}

/// Hides the port and the IP of an address attribute from NATs that rewrite them, or reveals them.
std::string masked(std::string_view content, std::string_view id) {
    const auto mask = std::string(2, '\0').append(cookie.substr(0, 2)).append(cookie).append(id);
    std::string result(content.substr(0, mask.size()));
    std::ranges::transform(result, mask, result.begin(),
                           [](char byte, char bits) { return static_cast<char>(byte ^ bits); });
    return result;
}

std::string content_for(const address& where) {
    const bool v4 = culvert::is_v4(where);
    return (two_bytes(v4 ? 1 : 2) + two_bytes(where.port))
        .append(std::begin(where.ip) + (v4 ? culvert::v4_prefix.size() : 0), std::end(where.ip));
}

std::optional<address> address_in(std::string_view content) {
    const bool is_whole =
        (content.size() == 8 && content[1] == 1) || (content.size() == 20 && content[1] == 2);
    if (!is_whole) {
        return std::nullopt;
    }
    address found{.ip = {}, .port = number_at(content, 2)};
    std::ranges::copy(culvert::v4_prefix, std::begin(found.ip));
    std::ranges::copy_backward(content.substr(4), std::end(found.ip));
    return found;
}

std::string attribute(std::uint16_t type, const std::string& content) {
    return two_bytes(type) + two_bytes(content.size()) + content;
}

} // namespace

std::string request(std::string_view id) {
    return packet(binding_request, id, {});
}

std::optional<reply> read_reply(std::string_view datagram, std::string_view id,
                                const address& asked) {
    auto found = attributes_of(datagram, binding_success);
    if (!found || datagram.substr(header_bytes - id_size, id_size) != id) {
        return std::nullopt;
    }
    auto& all = *found;
    auto mapped = address_in(masked(all[xor_mapped_address], id));
    mapped = mapped ? mapped : address_in(all[mapped_address]);
    if (!mapped) {
        return std::nullopt;
    }
    auto other = address_in(all[other_address]);
    other = other ? other : address_in(all[changed_address]);
    if (const auto origin = address_in(all[response_origin]);
        other && origin && culvert::same_ip(*other, *origin)) {
        std::ranges::copy(asked.ip, std::begin(other->ip));
    }
    return reply{*mapped, other};
}

std::string answer(std::string_view datagram, const address& peer, const address& own,
                   std::uint16_t other_port) {
    const auto demands_more = [](const auto& each) {
        const auto& [type, content] = each;
        const bool is_no_change = type == change_request && content == std::string(4, '\0');
        return type < first_optional && !is_no_change;
    };
    const auto found = attributes_of(datagram, binding_request);
    if (!found || std::ranges::any_of(*found, demands_more)) {
        return {};
    }
    const auto id = datagram.substr(header_bytes - id_size, id_size);
    auto other = own;
    other.port = other_port;
    return packet(binding_success, id,
                  attribute(xor_mapped_address, masked(content_for(peer), id)) +
                      attribute(response_origin, content_for(own)) +
                      attribute(other_address, content_for(other)));
}

} // namespace xtcp::stun
