// Turns the fields of an HTTP/2 request into the HTTP/1.1 request that means the same.
//
// That is written out and then parsed like any other, so both versions meet the same checks.
#pragma once

#include <culvert/http/head.hpp>

namespace culvert::http {

/// What a field counts toward `largest_head` besides its texts (RFC 9113, section 6.5.2).
inline constexpr std::size_t h2_field_overhead = 32;

class h2_head {
public:
    /// nghttp2 has checked the field, and where it stands. Past `largest_head` nothing is kept.
    void add(std::string_view name, std::string_view value);

    /// Returns 0, or the status that refuses the request. `has_more` if its stream is still open.
    [[nodiscard]] unsigned finish(bool has_more);

    /// After `finish`. It views this object.
    [[nodiscard]] request_head& request() noexcept { return request_; }

    /// CONNECT, also as it opens a WebSocket (RFC 8441), which becomes a GET with an Upgrade.
    [[nodiscard]] bool asks_for_tunnel() const noexcept { return method_ == "CONNECT"; }

private:
    void add_line(std::string_view name, std::string_view value);
    void add_upgrade();
    void add_framing(bool has_more);

    std::string method_;
    std::string path_;
    std::string authority_;
    std::string protocol_;
    std::string length_;
    std::string cookies_;
    std::string text_;
    std::size_t size_ = 0;
    bool announces_trailers_ = false;
    request_head request_;
};

} // namespace culvert::http
