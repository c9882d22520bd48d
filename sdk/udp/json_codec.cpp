// frp's messages on a UDP work connection: a type, a 64-bit size, and JSON such as
//
//     {"c":"aGk=","r":{"IP":"192.0.2.1","Port":53,"Zone":""}}
//
// RapidJSON reads it in place, which allocates nothing.

#include <culvert/address.hpp>
#include <culvert/endian.hpp>
#include <culvert/udp/codec.hpp>

#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif
#include <openssl/evp.h>
#include <rapidjson/reader.h>

#include <charconv>
#include <limits>

namespace culvert::udp {
namespace {

using namespace std::string_view_literals;

unsigned char* as_octets(char* bytes) noexcept {
    return reinterpret_cast<unsigned char*>(bytes);
}

const unsigned char* as_octets(const char* bytes) noexcept {
    return reinterpret_cast<const unsigned char*>(bytes);
}

/// `room` holds as many bytes as `digits` has.
std::optional<std::string_view> from_base64(std::string_view digits, char* room) noexcept {
    if (digits.empty()) {
        return digits; // OpenSSL would read a byte all the same.
    }
    const auto padding = digits.size() - (digits.find_last_not_of('=') + 1);
    if (digits.size() % 4 != 0 || padding > 2) {
        return std::nullopt;
    }
    const auto size = digits.size() / 4 * 3;
    const int made =
        EVP_DecodeBlock(as_octets(room), as_octets(digits.data()), static_cast<int>(digits.size()));
    if (std::cmp_not_equal(made, size)) {
        return std::nullopt;
    }
    return std::string_view(room, size - padding);
}

/// Short, and in need of no escapes.
bool is_plain_zone(std::string_view zone) noexcept {
    return zone.size() <= 64 && std::ranges::all_of(zone, [](char letter) {
               return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
           });
}

/// Picks out the fields of a UDPPacket.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON's names.
class packet_fields : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, packet_fields> {
public:
    std::string_view content;
    std::string_view ip;
    std::string_view zone;
    unsigned port = 0;

    bool StartObject() noexcept { return enter(); }
    bool StartArray() noexcept { return enter(); }
    bool EndObject(rapidjson::SizeType /*count*/) noexcept { return leave(); }
    bool EndArray(rapidjson::SizeType /*count*/) noexcept { return leave(); }

    bool Key(const char* data, rapidjson::SizeType size, bool /*copy*/) noexcept {
        keys_[depth_ - 1] = {data, size};
        return true;
    }

    bool String(const char* data, rapidjson::SizeType size, bool /*copy*/) noexcept {
        if (depth_ == 1 && keys_[0] == "c") {
            content = {data, size};
        } else if (is_in_address("IP")) {
            ip = {data, size};
        } else if (is_in_address("Zone")) {
            zone = {data, size};
        }
        return true;
    }

    bool Uint(unsigned number) noexcept {
        port = is_in_address("Port") ? number : port;
        return true;
    }

private:
    bool enter() noexcept {
        if (depth_ == keys_.size()) {
            return false;
        }
        keys_[depth_++] = {};
        return true;
    }

    bool leave() noexcept {
        --depth_;
        return true;
    }

    bool is_in_address(std::string_view key) const noexcept {
        return depth_ == 2 && keys_[0] == "r" && keys_[1] == key;
    }

    std::array<std::string_view, 8> keys_; ///< The path so far. It bounds the reader's recursion.
    std::size_t depth_ = 0;
};
// NOLINTEND(readability-identifier-naming)

/// frp ends a connection on which it reads a larger message, but writes one for any datagram.
constexpr std::size_t largest_for_frp = 10240;
constexpr std::size_t largest_received = 96 << 10;

class json_frames final : public codec {
public:
    explicit json_frames(std::size_t largest_sent, const codec* wider = nullptr) noexcept
        : largest_sent_(largest_sent), wider_(wider) {}

    bool is_extended() const noexcept override { return false; }
    const codec* wider() const noexcept override { return wider_; }

    bool encode(const packet& outgoing, buffer& to) const override {
        const auto& [user, zone, payload] = outgoing;
        const auto digits = (payload.size() + 2) / 3 * 4;
        std::array<char, 192> address_room; // NOLINT(*-member-init): filled below.
        const auto tail = write_address(user.source, zone, address_room);
        constexpr auto head = R"({"c":")"sv;
        const auto size = head.size() + digits + tail.size();
        if (size > largest_sent_) {
            return false;
        }
        auto* next = to.prepare(header_size + size).data();
        *next = 'u';
        store_big<std::uint64_t>(next + 1, size);
        next = std::ranges::copy(head, next + header_size).out;
        next += EVP_EncodeBlock(as_octets(next), as_octets(payload.data()),
                                static_cast<int>(payload.size()));
        tail.copy(next, tail.size());
        to.commit(header_size + size);
        return true;
    }

    std::string_view signal(frame_kind kind) const noexcept override {
        if (kind == frame_kind::offer) {
            return offer;
        }
        return kind == frame_kind::ping ? "h\0\0\0\0\0\0\0\2{}"sv : ""sv;
    }

    std::size_t frame_size(std::string_view bytes) const noexcept override {
        const auto size = bytes.size() < header_size ? 0 : load_big<std::uint64_t>(&bytes[1]);
        return size <= largest_received ? header_size + size : 0;
    }

    frame_kind decode(std::string_view frame, packet& into, buffer& scratch) const override {
        if (frame.front() != 'u') {
            if (wider_ != nullptr && frame == offer) {
                return frame_kind::offer;
            }
            return frame.front() == 'h' ? frame_kind::ping : frame_kind::unknown;
        }
        // The reader looks up to 16 bytes beyond the NUL.
        const auto body = frame.substr(header_size);
        auto* const json = scratch.prepare((2 * body.size()) + 32).data();
        json[body.copy(json, body.size())] = '\0';
        rapidjson::InsituStringStream input(json);
        packet_fields fields;
        if (rapidjson::Reader().Parse<rapidjson::kParseInsituFlag>(input, fields).IsError()) {
            return frame_kind::invalid;
        }
        const auto payload = from_base64(fields.content, json + body.size() + 1);
        const auto user = parse_ip(std::string(fields.ip), static_cast<std::uint16_t>(fields.port));
        if (!payload) {
            return frame_kind::invalid;
        }
        if (!user || user->port != fields.port) {
            return frame_kind::unknown;
        }
        into = {.user = {.source = *user, .destination = {}},
                .zone = is_plain_zone(fields.zone) ? fields.zone : ""sv,
                .payload = *payload};
        return frame_kind::packet;
    }

private:
    static constexpr std::size_t header_size = 9;

    /// To frp it is a Ping like any other.
    static constexpr auto offer = "h\0\0\0\0\0\0\0\16{\"large\":true}"sv;

    /// All that follows the payload.
    static std::string_view write_address(const address& user, std::string_view zone,
                                          std::span<char> room) noexcept {
        auto* next = room.data();
        const auto put = [&](std::string_view piece) { next += piece.copy(next, piece.size()); };
        const auto put_number = [&](unsigned number) {
            next = std::to_chars(next, next + 5, number).ptr;
        };
        put(R"(","r":{"IP":")");
        if (is_v4(user)) {
            for (auto index = v4_prefix.size(); index < sizeof user.ip; ++index) {
                put(index > v4_prefix.size() ? "." : "");
                put_number(user.ip[index]);
            }
        } else {
            next += std::strlen(inet_ntop(AF_INET6, user.ip, next, INET6_ADDRSTRLEN));
        }
        put(R"(","Port":)");
        put_number(user.port);
        put(R"(,"Zone":")");
        put(is_plain_zone(zone) ? zone : "");
        put(R"("}})");
        return {room.data(), next};
    }

    std::size_t largest_sent_;
    const codec* wider_;
};

} // namespace

const codec& json_codec() noexcept {
    static const json_frames instance(largest_for_frp);
    return instance;
}

const codec& widening_json_codec() noexcept {
    static const json_frames wide(largest_received);
    static const json_frames instance(largest_for_frp, &wide);
    return instance;
}

} // namespace culvert::udp
