#include "lists.hpp"

#include <culvert/http/reader.hpp>

#include <charconv>

namespace culvert::http {
namespace {

constexpr std::size_t head_read_size = 16 << 10;
constexpr std::size_t body_read_size = 128 << 10;
constexpr std::size_t longest_chunk_line = 4 << 10;
constexpr std::size_t largest_trailers = 16 << 10;

/// Makes trailers a head, for the parser.
constexpr std::string_view trailers_opening = "HTTP/1.1 200 OK\r\n";

std::size_t line_size(std::string_view bytes, std::size_t searched) noexcept {
    return bytes.find('\n', searched) + 1; // One past npos is 0.
}

/// As `head_size`, but a stray line break before a head counts as one, and so does a first byte
/// that cannot begin one: a peer that speaks something else need not be waited for.
std::size_t head_or_stray_size(std::string_view bytes, std::size_t searched) noexcept {
    if (bytes.starts_with('\r')) {
        return bytes.size() > 1 ? 2 : 0;
    }
    return is_token(bytes.substr(0, 1)) ? head_size(bytes, searched) : 1;
}

} // namespace

status reader::peek_head(stream& from, std::string_view& lent) {
    auto result = gather(from, head_or_stray_size, largest_head, lent);
    if (result > 0 && lent == "\r\n") {
        consume(from, lent.size());
        result = gather(from, head_or_stray_size, largest_head, lent);
    }
    left_ = count_of(result);
    return result == CULVERT_END && !held_.empty() ? fail(fault::cut) : result;
}

void reader::consume_head(stream& from, const head& parsed) {
    consume(from, left_);
    trailers_.reset();
    left_ = parsed.length;
    if (parsed.body == framing::sized && left_ > 0) {
        next_ = part::sized;
    } else if (parsed.body == framing::chunked) {
        next_ = part::chunk_size;
    } else if (parsed.body == framing::until_end) {
        next_ = part::rest;
    }
}

status reader::peek_body(stream& from, std::string_view& lent) {
    while (next_ == part::chunk_size || next_ == part::chunk_end || next_ == part::trailers) {
        if (const auto result = read_framing(from); result <= 0) {
            return result == CULVERT_END ? fail(fault::cut) : result;
        }
    }
    if (next_ == part::head) {
        return CULVERT_END;
    }
    const auto result = peek(from, lent);
    if (next_ == part::rest) {
        next_ = result == CULVERT_END ? part::head : part::rest;
        return result;
    }
    if (result <= 0) {
        return result == CULVERT_END ? fail(fault::cut) : result;
    }
    lent = lent.substr(0, left_);
    return status_of(lent.size());
}

void reader::consume_body(stream& from, std::size_t count) {
    consume(from, count);
    if (next_ != part::rest) {
        left_ -= count;
        if (left_ == 0) {
            next_ = next_ == part::chunk ? part::chunk_end : part::head;
        }
    }
}

std::span<const field> reader::trailers() const noexcept {
    return trailers_ ? trailers_->parsed.fields : std::span<const field>();
}

status reader::peek(stream& from, std::string_view& lent) {
    if (held_.empty()) {
        if (from.lends_bytes()) {
            return from.peek(lent);
        }
        if (const auto result = read_more(from); result <= 0) {
            return result;
        }
    }
    lent = held_.bytes();
    return status_of(lent.size());
}

/// Lends, in one piece, the bytes up to where `find_end` says.
status reader::gather(stream& from, finder find_end, std::size_t limit, std::string_view& lent) {
    auto result = peek(from, lent);
    while (result > 0) {
        if (const auto size = find_end(lent.substr(0, limit), searched_); size > 0) {
            searched_ = 0;
            lent = lent.substr(0, size);
            return status_of(size);
        }
        if (lent.size() >= limit) {
            return fail(fault::too_large);
        }
        searched_ = held_.size();
        result = read_more(from);
        lent = held_.bytes();
    }
    return result;
}

status reader::read_more(stream& from) {
    auto wanted = head_read_size;
    if (!held_.empty()) {
        wanted = std::max(held_.room(), longest_chunk_line);
    } else if (next_ != part::head && !from.lends_bytes()) {
        wanted = body_read_size;
    }
    const auto result = from.read(held_.prepare(wanted));
    held_.commit(count_of(result));
    return result;
}

/// Takes one line of a chunked body's framing.
status reader::read_framing(stream& from) {
    std::string_view line;
    const auto limit = next_ == part::trailers ? largest_trailers : longest_chunk_line;
    if (const auto result = gather(from, line_size, limit, line); result <= 0) {
        return result;
    }
    const auto text = line.substr(0, line.size() - 2);
    if (!line.ends_with("\r\n") || !is_field_value(text) ||
        (next_ == part::chunk_end && !text.empty())) {
        return fail(fault::malformed);
    }
    status result = 1;
    if (next_ == part::chunk_end) {
        next_ = part::chunk_size;
    } else {
        result = next_ == part::chunk_size ? on_chunk_size(text) : on_trailer(text);
    }
    if (result > 0) {
        consume(from, line.size());
    }
    return result;
}

status reader::on_chunk_size(std::string_view line) {
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), left_, 16);
    const auto extensions = trimmed(line.substr(static_cast<std::size_t>(end - line.data())));
    if (error != std::errc() || (!extensions.empty() && !extensions.starts_with(';'))) {
        return fail(fault::malformed);
    }
    next_ = left_ > 0 ? part::chunk : part::trailers;
    return 1;
}

status reader::on_trailer(std::string_view line) {
    if (!trailers_ && !line.empty()) {
        trailers_ = std::make_unique<trailer_section>();
        trailers_->text = trailers_opening;
    }
    if (trailers_) {
        auto& [text, parsed] = *trailers_;
        if (text.append(line).append("\r\n").size() > largest_trailers) {
            return fail(fault::too_large);
        }
        if (line.empty() && !parse_response(text, "HEAD", parsed)) {
            return fail(fault::malformed);
        }
    }
    next_ = line.empty() ? part::head : part::trailers;
    return 1;
}

void reader::consume(stream& from, std::size_t count) {
    if (held_.empty()) {
        from.consume(count);
    } else {
        held_.consume(count);
    }
}

status reader::fail(fault why) noexcept {
    fault_ = why;
    return CULVERT_FAILED;
}

} // namespace culvert::http
