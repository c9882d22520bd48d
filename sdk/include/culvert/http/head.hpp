// The head of an HTTP/1 message: its first line and its fields, as views of the parsed bytes.
// Link culvert::http.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::http {

inline constexpr std::size_t largest_head = 64 << 10;
inline constexpr std::size_t most_fields = 256;

/// Compares as field names and tokens are compared: in ASCII, whatever the case.
[[nodiscard]] constexpr bool same_token(std::string_view one, std::string_view other) noexcept {
    const auto lower = [](char letter) {
        return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
    };
    return std::ranges::equal(one, other, {}, lower, lower);
}

/// Whether the text may be a method or a field's name.
[[nodiscard]] bool is_token(std::string_view text) noexcept;

/// Whether the text may be a field's value: it has no control character but tabs.
[[nodiscard]] bool is_field_value(std::string_view text) noexcept;

struct field {
    std::string_view name;
    std::string_view value;
};

/// How a body's end is found.
enum class framing : std::uint8_t { none, sized, chunked, until_end };

struct head {
    std::vector<field> fields;
    framing body = framing::none; ///< `chunked` also stands for any body of unknown length.
    std::uint64_t length = 0;     ///< Of a `sized` body.
    bool is_http_1_0 = false;
    bool keep_alive = true; ///< The sender allows another message on this connection.

    /// The value of the first field of that name, or empty.
    [[nodiscard]] std::string_view find(std::string_view name) const noexcept;
    [[nodiscard]] std::size_t count(std::string_view name) const noexcept;

    /// Whether `token` is in the comma-separated list of any field of that name.
    [[nodiscard]] bool lists(std::string_view name, std::string_view token) const noexcept;

    /// The protocols in Upgrade, if Connection asks for one; else empty.
    [[nodiscard]] std::string_view upgrade() const noexcept;

    /// Removes the fields that concern one connection only: the standard ones, and those that
    /// Connection names. Host and Content-Length always stay.
    void drop_hop_by_hop();
};

struct request_head : head {
    std::string_view method;
    std::string_view target;

    /// Whether doing it twice is the same as doing it once.
    [[nodiscard]] bool is_idempotent() const noexcept;
};

struct response_head : head {
    unsigned status = 0;
    std::string_view reason;
    std::shared_ptr<const std::string> mended; ///< What is viewed, if the bytes needed repair.

    /// Another head follows this one.
    [[nodiscard]] bool is_interim() const noexcept { return status < 200 && status != 101; }
};

/// Whether the name is one of the standard hop-by-hop fields.
[[nodiscard]] bool is_hop_by_hop(std::string_view name) noexcept;

/// The size of the head at the front of `bytes`, or 0 if its empty line has not come. `searched`
/// is how many of the bytes an earlier call has seen.
[[nodiscard]] std::size_t head_size(std::string_view bytes, std::size_t searched = 0) noexcept;

/// Parses one whole head. Returns 0, or the status that refuses it. Whatever two parsers might
/// read differently is refused, such as two lengths, a folded line or a bare line feed.
[[nodiscard]] unsigned parse_request(std::string_view bytes, request_head& into);

/// Parses one whole head, which answers a request with `method`. False if it is malformed.
/// After a 101, or a 2xx to CONNECT, the body is the rest of the stream.
[[nodiscard]] bool parse_response(std::string_view bytes, std::string_view method,
                                  response_head& into);

} // namespace culvert::http
