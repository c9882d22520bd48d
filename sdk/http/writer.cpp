#include <culvert/http/writer.hpp>

#include <array>
#include <charconv>

namespace culvert::http {
namespace {

/// Room for most messages that are not bulk, so that the buffer seldom grows.
constexpr std::size_t first_room = 4 << 10;

/// A piece of this size is worth a write of its own.
constexpr std::size_t direct_size = 8 << 10;

/// What may wait. With a chunk's framing it still fits a block of 128 KiB.
constexpr std::size_t batch_size = 127 << 10;

class digits {
public:
    digits(std::uint64_t number, int base) noexcept
        : size_(std::to_chars(text_.begin(), text_.end(), number, base).ptr - text_.begin()) {}

    [[nodiscard]] std::string_view text() const noexcept {
        return {text_.data(), static_cast<std::size_t>(size_)};
    }

private:
    std::array<char, 20> text_{};
    std::ptrdiff_t size_;
};

} // namespace

void writer::begin_request(std::string_view method, std::string_view target) {
    append({method, " ", target, " HTTP/1.1\r\n"});
}

void writer::begin_response(unsigned status, std::string_view reason) {
    append({"HTTP/1.1 ", digits(status, 10).text(), " ", reason, "\r\n"});
}

void writer::add(std::string_view name, std::string_view value) {
    append({name, ": ", value, "\r\n"});
}

void writer::end_head(framing body) {
    chunked_ = body == framing::chunked;
    append({chunked_ ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"});
}

status writer::write_body(stream& to, std::string_view bytes) {
    if (waiting_.size() >= batch_size) {
        if (const auto result = flush(to); result <= 0) {
            return result;
        }
    }
    if (waiting_.empty() && !chunked_ && bytes.size() >= direct_size) {
        return to.write(bytes);
    }
    bytes = bytes.substr(0, batch_size - waiting_.size());
    add_body(bytes);
    return status_of(bytes.size());
}

void writer::add_body(std::string_view bytes) {
    if (!chunked_) {
        append({bytes});
    } else if (!bytes.empty()) {
        append({digits(bytes.size(), 16).text(), "\r\n", bytes, "\r\n"});
    }
}

void writer::end_body(std::span<const field> trailers) {
    if (!std::exchange(chunked_, false)) {
        return;
    }
    append({"0\r\n"});
    for (const auto& each : trailers) {
        if (!is_hop_by_hop(each.name) && !same_token(each.name, "Content-Length")) {
            add(each.name, each.value);
        }
    }
    append({"\r\n"});
}

status writer::flush(stream& to) {
    while (!waiting_.empty()) {
        const auto written = to.write(waiting_.bytes());
        if (written <= 0) {
            return written;
        }
        waiting_.consume(count_of(written));
    }
    return 1;
}

void writer::append(std::initializer_list<std::string_view> pieces) {
    std::size_t size = 0;
    for (const auto piece : pieces) {
        size += piece.size();
    }
    auto* at = waiting_.prepare(waiting_.empty() ? std::max(size, first_room) : size).data();
    for (const auto piece : pieces) {
        at += piece.copy(at, piece.size());
    }
    waiting_.commit(size);
}

} // namespace culvert::http
