#include "observer.hpp"

#include <culvert/stream_base.hpp>

namespace culvert::http {
namespace {

class bytes_in_hand final : public stream_base<bytes_in_hand> {
public:
    status peek(std::string_view& lent) const noexcept {
        lent = bytes;
        return bytes.empty() ? CULVERT_AGAIN : status_of(bytes.size());
    }
    void consume(std::size_t count) noexcept { bytes.remove_prefix(count); }
    void close(culvert_ending /*ending*/) noexcept { delete this; }

    static status write(std::string_view /*data*/) noexcept { return CULVERT_FAILED; }
    static void shutdown() noexcept {}
    static std::size_t fact(culvert_fact /*which*/, std::span<char> /*into*/) noexcept { return 0; }

    std::string_view bytes;
};

} // namespace

observer::observer()
    : requests_{stream(new bytes_in_hand), reader()},
      responses_{stream(new bytes_in_hand), reader()} {}

/// `on_head` consumes the head, or says false if there is no following it.
template <class OnHead>
void observer::follow(direction& way, std::string_view bytes, OnHead on_head) {
    auto& hand = *bytes_in_hand::from(way.source.raw());
    hand.bytes = bytes;
    for (status result = 0; !way.is_lost && result != CULVERT_AGAIN;) {
        std::string_view lent;
        if (way.in.between_messages()) {
            result = way.in.peek_head(way.source, lent);
            way.is_lost = result > 0 && !on_head(lent);
        } else if (result = way.in.peek_body(way.source, lent); result > 0) {
            way.in.consume_body(way.source, lent.size());
        }
        way.is_lost = way.is_lost || result == CULVERT_FAILED;
    }
    hand.bytes = {};
}

void observer::on_request_bytes(std::string_view bytes) {
    follow(requests_, bytes, [&](std::string_view text) {
        request_head request;
        if (!method_.empty() || parse_request(text, request) != 0) {
            return false;
        }
        method_ = request.method;
        requests_.in.consume_head(requests_.source, request);
        responses_.is_lost = responses_.is_lost || method_ == "CONNECT";
        return !responses_.is_lost;
    });
}

void observer::on_response_bytes(std::string_view bytes) {
    follow(responses_, bytes, [&](std::string_view text) {
        response_head response;
        if (!parse_response(text, method_, response)) {
            return false;
        }
        if (!response.is_interim()) {
            method_.clear();
        }
        responses_.in.consume_head(responses_.source, response);
        return response.body != framing::until_end;
    });
}

bool observer::is_idle() const noexcept {
    const auto is_still = [](const direction& way) {
        return !way.is_lost && way.in.between_messages() && way.in.read_ahead().empty();
    };
    return method_.empty() && is_still(requests_) && is_still(responses_);
}

bool observer::awaits_head() const noexcept {
    return !responses_.is_lost && responses_.in.between_messages();
}

bool observer::is_behind_status_line() const noexcept {
    constexpr auto first_digit = std::string_view("HTTP/1.1 ").size();
    const auto so_far = responses_.in.read_ahead();
    return awaits_head() && so_far.size() > first_digit && so_far[first_digit] != '1' &&
           so_far.find('\n') == so_far.size() - 1;
}

} // namespace culvert::http
