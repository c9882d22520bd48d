// KCP on the wire. A datagram holds segments, each with a header of 24 bytes in little-endian.
//
// Culvert adds to the protocol only in the `frg` byte, which frp ignores in all but new data, and
// by an empty segment of data, which ends the stream and goes only to another Culvert.
#pragma once

#include <culvert/endian.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kcp {

using namespace std::chrono_literals;

using instant = std::chrono::steady_clock::time_point;
using duration = instant::duration;

inline constexpr instant never = instant::max();

inline constexpr std::size_t header_size = 24;
inline constexpr std::size_t packet_size = 1350; ///< The segments of one datagram, as in frp.
inline constexpr std::size_t full_payload = packet_size - header_size;
inline constexpr std::size_t largest_packet = 1500; ///< That is accepted.

/// In segments: what a peer may send before it has heard of a window, and the most ever.
inline constexpr std::uint16_t first_window = 32;
inline constexpr std::uint16_t widest_window = 8192;

enum class command : std::uint8_t { push = 81, ack = 82, probe = 83, window = 84 };

/// What `frg` means, except in an ack. There it counts the segments before that one which have
/// arrived too.
namespace mark {
inline constexpr std::uint8_t culvert = 0xc0;
inline constexpr std::uint8_t reset = 0xc1;
inline constexpr std::uint8_t unknown = 0xc2; ///< The listener has no such connection.
} // namespace mark

/// The number of the listener's challenge: data from before the start, which is only acked.
inline constexpr std::uint32_t challenge_number = UINT32_MAX;

struct segment {
    std::uint32_t conversation = 0;
    command kind = command::window;
    std::uint8_t fragment = 0;
    std::uint16_t window = 0;
    std::uint32_t stamp = 0;
    std::uint32_t number = 0;
    std::uint32_t awaited = 0; ///< All numbers before it have arrived.
    std::string_view payload;

    /// The caller puts `size` bytes behind it.
    void write_header(char* to, std::size_t size = 0) const noexcept {
        constexpr auto put = culvert::store_little<std::uint32_t>;
        put(to, conversation);
        to[4] = static_cast<char>(kind);
        to[5] = static_cast<char>(fragment);
        culvert::store_little<std::uint16_t>(to + 6, window);
        put(to + 8, stamp);
        put(to + 12, number);
        put(to + 16, awaited);
        put(to + 20, static_cast<std::uint32_t>(size));
    }
};

/// Takes the first segment off `packet`. Nothing at its end, or if it is malformed.
[[nodiscard]] inline std::optional<segment> take_segment(std::string_view& packet) noexcept {
    if (packet.size() < header_size || packet.size() > largest_packet) {
        return std::nullopt;
    }
    constexpr auto get = culvert::load_little<std::uint32_t>;
    const char* const from = packet.data();
    const auto kind = static_cast<command>(from[4]);
    const std::size_t size = get(from + 20);
    if (kind < command::push || kind > command::window || size > packet.size() - header_size) {
        return std::nullopt;
    }
    packet.remove_prefix(header_size + size);
    return segment{.conversation = get(from),
                   .kind = kind,
                   .fragment = static_cast<std::uint8_t>(from[5]),
                   .window = culvert::load_little<std::uint16_t>(from + 6),
                   .stamp = get(from + 8),
                   .number = get(from + 12),
                   .awaited = get(from + 16),
                   .payload = {from + header_size, size}};
}

/// Numbers wrap on the wire, and not here: the one with these low bits that is closest to `near`.
[[nodiscard]] constexpr std::int64_t widen(std::uint32_t number, std::int64_t near) noexcept {
    return near + static_cast<std::int32_t>(number - static_cast<std::uint32_t>(near));
}

[[nodiscard]] constexpr std::uint32_t stamp_at(instant when) noexcept {
    return static_cast<std::uint32_t>(when.time_since_epoch() / 1ms);
}

} // namespace kcp
