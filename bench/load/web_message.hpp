// Sending and receiving a message that is some text and then the pattern. The receiver knows the
// size beforehand or from the first line, so header fields are never parsed.
#pragma once

#include "pattern.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace culvert::load {

inline std::string_view as_text(bytes data) {
    return {reinterpret_cast<const char*>(data.data()), data.size()};
}

class outgoing_message {
public:
    outgoing_message() = default;

    /// A small body joins the head, so that one call sends both.
    outgoing_message(std::string head, std::size_t body_size)
        : head_size_(head.size()), size_(head.size() + body_size), start_(std::move(head)) {
        start_ += as_text(pattern_at(0, std::min<std::size_t>(body_size, 16 << 10)));
    }

    std::string_view head() const { return std::string_view(start_).substr(0, head_size_); }
    bool under_way() const { return sent_ < size_; }
    void rewind() { sent_ = 0; }

    void send_more(const tcp_socket& socket) {
        sent_ += socket.send(sent_ < start_.size() ? std::as_bytes(std::span(start_)).subspan(sent_)
                                                   : pattern_at(sent_ - head_size_, size_ - sent_));
    }

private:
    std::size_t head_size_ = 0;
    std::size_t size_ = 0;
    std::string start_;
    std::size_t sent_ = size_;
};

class incoming_message {
public:
    /// The head runs up to `head_end`, and `body_size_for(head)` checks it. Returns whether the
    /// message is complete, after which the next one may begin. Throws if the body is wrong.
    template <typename Sizer>
    bool take(bytes data, std::string_view head_end, Sizer body_size_for) {
        if (!body_size_) {
            const std::size_t earlier = split_head_.size();
            const std::string_view text =
                earlier == 0 ? as_text(data) : split_head_ += as_text(data);
            const std::size_t end = text.find(head_end);
            if (end == std::string_view::npos) {
                split_head_ = std::string(text);
                return false;
            }
            body_size_ = body_size_for(text.substr(0, end + head_end.size()));
            data = data.subspan(end + head_end.size() - earlier);
            split_head_.clear();
            received_ = 0;
        }
        check_ends(data, received_);
        received_ += data.size();
        if (received_ > body_size_) {
            throw std::runtime_error("a body is longer than it should be");
        }
        if (received_ == body_size_) {
            body_size_.reset();
        }
        return !body_size_;
    }

private:
    std::string split_head_;
    std::optional<std::size_t> body_size_;
    std::size_t received_ = 0;
};

inline constexpr std::string_view blank_line = "\r\n\r\n";

} // namespace culvert::load
