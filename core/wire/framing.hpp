// frp's v1 framing: a type byte, a big-endian 64-bit length, and the JSON body.
#pragma once

#include "wire/messages.hpp"

namespace culvert::wire {

inline constexpr std::size_t header_size = 9;

/// frp's readers refuse a longer body, and so do ours.
inline constexpr std::size_t largest_body = 10240;

/// Throws `failure` if the body is too long.
[[nodiscard]] std::string encode(const message& given);

/// How long the frame at the start of `bytes` is, as far as they show: `header_size` until the
/// header is whole. Throws `malformed` as soon as they cannot begin a frame.
[[nodiscard]] std::size_t frame_size(std::string_view bytes);

/// Decodes one whole frame. Throws `malformed`.
[[nodiscard]] message decode(std::string_view frame);

} // namespace culvert::wire
