// WebSocket's framing (RFC 6455), with no I/O. The payloads of all data frames are one byte stream.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace culvert::websocket {

enum class opcode : std::uint8_t {
    continuation = 0,
    text = 1, ///< frp before 0.70 sends any bytes as text.
    binary = 2,
    close = 8,
    ping = 9,
    pong = 10,
};

using mask_key = std::array<char, 4>;

inline constexpr std::size_t longest_header = 14;

/// The payload of a Close frame that stands for a good end: status 1000.
inline constexpr std::string_view normal_closure = "\x03\xe8";

/// Copies bytes, masked if there is a key. `to` may be `from`, or lie before it.
void copy_masked(char* to, std::string_view from, const std::optional<mask_key>& key) noexcept;

/// What precedes a final frame's payload.
class frame_header {
public:
    frame_header(opcode kind, std::uint64_t payload, const std::optional<mask_key>& key) noexcept;

    [[nodiscard]] std::string_view bytes() const noexcept { return {bytes_.data(), size_}; }

private:
    std::array<char, longest_header> bytes_{};
    std::size_t size_ = 2;
};

/// Holds no data, so a frame of any length costs no memory.
class decoder {
public:
    /// A client's frames must be masked, and a server's must not.
    explicit decoder(bool expects_masks) noexcept : expects_masks_(expects_masks) {}

    /// Moves the data that is in `bytes` to their front, and returns its size.
    [[nodiscard]] std::size_t decode(std::span<char> bytes);

    /// After a Close frame or a fault, all further bytes are dropped.
    [[nodiscard]] bool has_ended() const noexcept { return ended_; }

    /// Why the end is not a good one; else empty.
    [[nodiscard]] const std::string& fault() const noexcept { return fault_; }

    /// The payload of the latest Ping since the last call.
    [[nodiscard]] std::optional<std::string> take_ping() noexcept;

private:
    [[nodiscard]] std::size_t header_size() const noexcept;
    [[nodiscard]] bool in_control_frame() const noexcept { return kind_ >= opcode::close; }
    void take_header(std::string_view& rest);
    void begin_frame();
    void take_payload(char* to, std::string_view piece) noexcept;
    void end_frame();
    void end(std::string fault);

    std::array<char, longest_header> header_{};
    std::size_t header_held_ = 0;
    std::uint64_t left_ = 0; ///< Of the payload. 0 between frames.
    std::optional<mask_key> key_;
    opcode kind_ = opcode::binary;
    std::string control_;
    std::optional<std::string> ping_;
    std::string fault_;
    bool expects_masks_;
    bool ended_ = false;
};

} // namespace culvert::websocket
