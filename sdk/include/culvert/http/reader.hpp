// Takes HTTP/1 messages off a stream: a head, then its body without the framing, and so on.
// Link culvert::http.
//
// It lends what it returns, as a stream's `peek` does, and copies only where a head or a chunk's
// size is split or the stream lends nothing. With nothing unread it holds no buffer.
#pragma once

#include <culvert/buffer.hpp>
#include <culvert/http/head.hpp>
#include <culvert/stream.hpp>

namespace culvert::http {

/// Why a reader answered CULVERT_FAILED.
enum class fault : std::uint8_t { cut, malformed, too_large };

class reader {
public:
    /// `read_ahead` are bytes that someone has already taken off the stream.
    explicit reader(std::string_view read_ahead = {}) { held_.append(read_ahead); }

    /// Lends the next head, with its empty line. CULVERT_END if the stream ends between messages.
    [[nodiscard]] status peek_head(stream& from, std::string_view& lent);

    /// Drops the head that was lent, and expects the body that `parsed` describes.
    void consume_head(stream& from, const head& parsed);

    /// Lends the next bytes of the body. CULVERT_END only once all of it has come.
    [[nodiscard]] status peek_body(stream& from, std::string_view& lent);
    void consume_body(stream& from, std::size_t count);

    /// Whether the last body has been taken to its end.
    [[nodiscard]] bool between_messages() const noexcept { return next_ == part::head; }

    /// The fields behind a chunked body that has ended, until the next head is consumed.
    [[nodiscard]] std::span<const field> trailers() const noexcept;

    /// Lends whatever comes next, which stays unread: a way to notice the stream's end.
    [[nodiscard]] status peek(stream& from, std::string_view& lent);

    /// Bytes taken off the stream and not consumed. Whoever gets the stream next needs them.
    [[nodiscard]] std::string_view read_ahead() const noexcept { return held_.bytes(); }

    [[nodiscard]] fault why_failed() const noexcept { return fault_; }

private:
    enum class part : std::uint8_t { head, sized, rest, chunk_size, chunk, chunk_end, trailers };
    using finder = std::size_t (*)(std::string_view bytes, std::size_t searched);

    struct trailer_section {
        std::string text;
        response_head parsed;
    };

    status gather(stream& from, finder find_end, std::size_t limit, std::string_view& lent);
    status read_more(stream& from);
    status read_framing(stream& from);
    status on_chunk_size(std::string_view line);
    status on_trailer(std::string_view line);
    void consume(stream& from, std::size_t count);
    status fail(fault why) noexcept;

    buffer held_;
    std::size_t searched_ = 0; ///< How much of `held_` is known to lack the end that is sought.
    std::uint64_t left_ = 0;   ///< Of the lent head, the sized body or the chunk.
    std::unique_ptr<trailer_section> trailers_;
    part next_ = part::head;
    fault fault_ = fault::cut;
};

} // namespace culvert::http
