// Puts HTTP/1 messages on a stream. Link culvert::http.
//
// A head and small pieces of body gather until `flush`, so that they leave in one write. Large
// pieces go straight to the stream. With nothing waiting it holds no buffer.
#pragma once

#include <culvert/buffer.hpp>
#include <culvert/http/head.hpp>
#include <culvert/stream.hpp>

namespace culvert::http {

class writer {
public:
    /// A head is one of these two, any fields, and `end_head`. The texts must be valid already.
    void begin_request(std::string_view method, std::string_view target);
    void begin_response(unsigned status, std::string_view reason);
    void add(std::string_view name, std::string_view value);

    /// Adds Transfer-Encoding for a chunked body. Content-Length is the caller's to add.
    void end_head(framing body);

    /// As a stream's `write`. Little is ever left waiting.
    [[nodiscard]] status write_body(stream& to, std::string_view bytes);

    /// Takes all of `bytes`, however much is waiting.
    void add_body(std::string_view bytes);

    /// Only a chunked body can have trailers.
    void end_body(std::span<const field> trailers = {});

    /// Positive once nothing is waiting, else CULVERT_AGAIN or CULVERT_FAILED.
    [[nodiscard]] status flush(stream& to);

    [[nodiscard]] std::string_view waiting() const noexcept { return waiting_.bytes(); }

private:
    void append(std::initializer_list<std::string_view> pieces);

    buffer waiting_;
    bool chunked_ = false;
};

} // namespace culvert::http
