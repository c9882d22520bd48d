#include "wire/framing.hpp"

#include <culvert/endian.hpp>

#include <fmt/core.h>

namespace culvert::wire {

std::string encode(const message& given) {
    const auto body = encode_body(given);
    if (body.size() > largest_body) {
        throw failure(fmt::format("a message of {} bytes is over the protocol's limit of {}",
                                  body.size(), largest_body));
    }
    std::string frame(header_size, type_of(given));
    store_big<std::uint64_t>(&frame[1], body.size());
    return frame += body;
}

std::size_t frame_size(std::string_view bytes) {
    if (!bytes.empty() && !is_known_type(bytes.front())) {
        // A multiplexer's frames start with 0.
        throw malformed(
            fmt::format("unknown message type 0x{:02x}{}", static_cast<std::uint8_t>(bytes.front()),
                        bytes.front() == 0 ? "; is transport.tcpMux the same at both ends?" : ""));
    }
    if (bytes.size() < header_size) {
        return header_size;
    }
    const auto length = load_big<std::uint64_t>(&bytes[1]);
    if (length > largest_body) {
        throw malformed(
            fmt::format("a message's length is over the limit of {} bytes", largest_body));
    }
    return header_size + length;
}

message decode(std::string_view frame) {
    return decode_body(frame.front(), frame.substr(header_size));
}

} // namespace culvert::wire
