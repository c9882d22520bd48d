// The frames of the `binary-datagrams` extension. None depends on an earlier one.

#include <culvert/address.hpp>
#include <culvert/endian.hpp>
#include <culvert/udp/codec.hpp>

#include <limits>

namespace culvert::udp {
namespace {

using namespace std::string_view_literals;

class binary_frames final : public codec {
public:
    bool is_extended() const noexcept override { return true; }

    bool encode(const packet& outgoing, buffer& to) const override {
        const auto& [user, zone, payload] = outgoing;
        if (payload.size() > std::numeric_limits<std::uint16_t>::max()) {
            return false;
        }
        const auto kind = is_v4(user.source) && is_v4(user.destination) ? ipv4 : ipv6;
        const auto size = header_size + addresses_size(kind) + payload.size();
        auto* next = to.prepare(size).data();
        *next = kind;
        store_big<std::uint16_t>(next + 1, static_cast<std::uint16_t>(payload.size()));
        next += header_size;
        for (const auto& each : {user.source, user.destination}) {
            next = std::copy(std::end(each.ip) - ip_size(kind), std::end(each.ip), next);
            store_big<std::uint16_t>(next, each.port);
            next += sizeof each.port;
        }
        payload.copy(next, payload.size());
        to.commit(size);
        return true;
    }

    std::string_view signal(frame_kind kind) const noexcept override {
        if (kind == frame_kind::ping) {
            return "h\0\0"sv;
        }
        if (kind == frame_kind::invitation) {
            return "d\0\0"sv;
        }
        return kind == frame_kind::mark ? "m\0\0"sv : "r\0\0"sv;
    }

    std::size_t frame_size(std::string_view bytes) const noexcept override {
        if (bytes.size() < header_size) {
            return header_size;
        }
        return header_size + addresses_size(bytes.front()) + load_big<std::uint16_t>(&bytes[1]);
    }

    frame_kind decode(std::string_view frame, packet& into, buffer& /*scratch*/) const override {
        const auto kind = frame.front();
        if (kind != ipv4 && kind != ipv6) {
            for (const auto each : {frame_kind::ping, frame_kind::mark, frame_kind::receipt,
                                    frame_kind::invitation}) {
                if (frame == signal(each)) {
                    return each;
                }
            }
            return frame_kind::unknown;
        }
        frame.remove_prefix(header_size);
        for (auto* each : {&into.user.source, &into.user.destination}) {
            std::ranges::copy(v4_prefix, std::begin(each->ip));
            std::memcpy(std::end(each->ip) - ip_size(kind), frame.data(), ip_size(kind));
            each->port = load_big<std::uint16_t>(&frame[ip_size(kind)]);
            frame.remove_prefix(ip_size(kind) + sizeof each->port);
        }
        into.payload = frame;
        return frame_kind::packet;
    }

private:
    static constexpr char ipv4 = '4';
    static constexpr char ipv6 = '6';
    static constexpr std::size_t header_size = 3;

    static std::size_t ip_size(char kind) noexcept { return kind == ipv4 ? 4 : 16; }

    static std::size_t addresses_size(char kind) noexcept {
        return kind == ipv4 || kind == ipv6 ? 2 * (ip_size(kind) + sizeof(std::uint16_t)) : 0;
    }
};

} // namespace

const codec& binary_codec() noexcept {
    static const binary_frames instance;
    return instance;
}

} // namespace culvert::udp
