// yamux's frame header: `version u8, type u8, flags u16, stream u32, length u32`, big-endian.
#pragma once

#include <culvert/endian.hpp>

#include <cstdint>

namespace culvert::mux {

/// What each direction of a new stream may send before it hears from the other.
inline constexpr std::uint32_t initial_window = 256 << 10;

enum class frame_type : std::uint8_t {
    data,          ///< `length` bytes follow.
    window_update, ///< `length` is added credit.
    ping,          ///< `length` is echoed; SYN asks and ACK answers.
    go_away,       ///< `length` is 0 for "no new streams", else an error.
};

namespace flag {
inline constexpr std::uint16_t syn = 1;
inline constexpr std::uint16_t ack = 2;
inline constexpr std::uint16_t fin = 4;
inline constexpr std::uint16_t rst = 8;

// Ours, on window updates. frp ignores the first, and so never gets the second.
inline constexpr std::uint16_t reclaim = 0x100;  ///< Asks for credit back; `length` is 0.
inline constexpr std::uint16_t returned = 0x200; ///< `length` is credit that the sender gives up.
} // namespace flag

struct frame {
    static constexpr std::size_t size = 12;

    frame_type type = frame_type::window_update;
    std::uint16_t flags = 0;
    std::uint32_t stream_id = 0;
    std::uint32_t length = 0;

    [[nodiscard]] bool has(std::uint16_t wanted) const noexcept { return (flags & wanted) != 0; }

    [[nodiscard]] static bool is_valid(const char* header) noexcept {
        return load_big<std::uint16_t>(header) <= static_cast<std::uint16_t>(frame_type::go_away);
    }

    [[nodiscard]] static frame read(const char* header) noexcept {
        return {static_cast<frame_type>(header[1]), load_big<std::uint16_t>(header + 2),
                load_big<std::uint32_t>(header + 4), load_big<std::uint32_t>(header + 8)};
    }

    void write(char* header) const noexcept {
        store_big<std::uint16_t>(header, static_cast<std::uint16_t>(type));
        store_big<std::uint16_t>(header + 2, flags);
        store_big<std::uint32_t>(header + 4, stream_id);
        store_big<std::uint32_t>(header + 8, length);
    }
};

} // namespace culvert::mux
