// An HTTP/1 connection's steps: from a request's head to the end of its response.

#include "h2.hpp"
#include "http1.hpp"

#include <culvert/prefixed.hpp>

namespace culvert::http {
namespace {

/// How much of an unwanted body is read to keep the connection.
constexpr std::uint64_t largest_skipped_body = 256 << 10;

} // namespace

http1_connection::outcome http1_connection::begin_request() {
    std::string_view bytes;
    const auto result = in_.peek_head(user_, bytes);
    if (result == CULVERT_AGAIN) {
        return outcome::waits;
    }
    if (result == CULVERT_END) {
        is_last_ = true;
        return outcome::moved;
    }
    if (result == CULVERT_FAILED) {
        return refuse(in_.why_failed() == fault::too_large ? 431 : 400);
    }
    const bool is_plain = !context_.way_in().is_secure();
    if (is_first_ && is_plain && bytes == h2_preface_head) {
        serve_h2(std::move(user_), context_.way_in(), in_.read_ahead());
        return outcome::over;
    }
    request_head request;
    if (const auto refusal = parse_request(bytes, request); refusal != 0) {
        return refuse(refusal);
    }
    if (is_plain && asks_for_h2c(request)) {
        const std::string sent(bytes);
        in_.consume_head(user_, request);
        serve_h2_upgraded(std::move(user_), context_.way_in(), sent, in_.read_ahead());
        return outcome::over;
    }
    if (std::exchange(is_first_, false) && !found_ && is_plain) {
        found_ = find_route(request);
        if (found_ && !found_.is_home()) {
            return move_home(std::move(found_));
        }
    }
    const bool has_body = request.body != framing::none;
    now_ = {.is_http_1_0 = request.is_http_1_0,
            // What follows a CONNECT that fails was meant for the tunnel, and is no request.
            .keep_alive = request.keep_alive && request.method != "CONNECT",
            .may_skip_body = request.body == framing::sized &&
                             request.length <= largest_skipped_body && request.count("Expect") == 0,
            .request_ended = !has_body};
    const head framed{.body = request.body, .length = request.length};
    exchange_ = std::make_unique<exchange>(context_, bind<&http1_connection::pump>(this));
    exchange_->start(std::move(request), std::move(found_));
    in_.consume_head(user_, framed);
    return outcome::moved;
}

http1_connection::outcome http1_connection::move_home(route found) {
    const auto proxy = std::make_shared<route>(found.copy());
    found.move_home(std::move(user_), [way_in = context_.way_in(), proxy,
                                       read_ahead = std::string(in_.read_ahead())](stream user) {
        serve(std::move(user), way_in, read_ahead, std::move(*proxy));
    });
    return outcome::over;
}

http1_connection::outcome http1_connection::forward_request() {
    std::string_view bytes;
    const auto result = in_.peek_body(user_, bytes);
    if (result == CULVERT_FAILED) {
        return now_.is_answered ? cut_short() : refuse(400);
    }
    if (result == CULVERT_END) {
        now_.request_ended = true;
        exchange_->end_request(in_.trailers());
        return outcome::moved;
    }
    const auto taken = result > 0 ? count_of(exchange_->write(bytes)) : 0;
    if (taken == 0) {
        return outcome::waits;
    }
    in_.consume_body(user_, taken);
    return outcome::moved;
}

http1_connection::outcome http1_connection::forward_head() {
    // Interim responses must not pile up for a user who does not read.
    const auto* const response = out_.flush(user_) > 0 ? exchange_->peek_response() : nullptr;
    if (response == nullptr) {
        return outcome::waits;
    }
    now_.is_answered = !response->is_interim();
    if (now_.is_answered || !now_.is_http_1_0) {
        write_head(*response);
    }
    exchange_->consume_response();
    return outcome::moved;
}

void http1_connection::write_head(const response_head& response) {
    out_.begin_response(response.status, response.reason);
    for (const auto& each : response.fields) {
        out_.add(each.name, each.value);
    }
    if (response.is_interim() || exchange_->is_tunnel()) {
        out_.end_head(framing::none);
        return;
    }
    const bool is_open_ended =
        response.body == framing::chunked || response.body == framing::until_end;
    now_.ends_by_closing = is_open_ended && now_.is_http_1_0;
    is_last_ = is_last_ || !now_.keep_alive || now_.ends_by_closing ||
               !(now_.request_ended || in_.between_messages() || now_.may_skip_body);
    if (is_last_ || now_.is_http_1_0) {
        out_.add("Connection", is_last_ ? "close" : "keep-alive");
    }
    out_.end_head(is_open_ended && !now_.is_http_1_0 ? framing::chunked : framing::sized);
}

http1_connection::outcome http1_connection::forward_body() {
    std::string_view bytes;
    const auto result = now_.response_ended ? CULVERT_END : exchange_->peek(bytes);
    if (result == CULVERT_FAILED) {
        return cut_short();
    }
    if (result == CULVERT_AGAIN) {
        return outcome::waits;
    }
    if (result == CULVERT_END) {
        if (!std::exchange(now_.response_ended, true)) {
            out_.end_body(exchange_->trailers());
        }
        if (!is_last_ && !(now_.request_ended && exchange_->has_sent_all())) {
            return outcome::waits;
        }
        exchange_.reset();
        return outcome::moved;
    }
    const auto written = out_.write_body(user_, bytes);
    if (written <= 0) {
        is_blocked_ = true;
        return written == CULVERT_AGAIN ? outcome::waits : outcome::over;
    }
    exchange_->consume(count_of(written));
    return outcome::moved;
}

http1_connection::outcome http1_connection::open_tunnel() {
    exchange_->relay(with_prefix(std::string(in_.read_ahead()), std::move(user_)));
    return outcome::over;
}

http1_connection::outcome http1_connection::refuse(unsigned status) {
    exchange_.reset();
    out_.add_body(closing_response(status, status_page(status)));
    is_last_ = true;
    return outcome::moved;
}

/// The user gets all that came, and sees from the framing that it is not whole. Where the framing
/// cannot show that, a reset does.
http1_connection::outcome http1_connection::cut_short() {
    exchange_.reset();
    is_last_ = true;
    if (now_.ends_by_closing) {
        std::ignore = out_.flush(user_);
        return outcome::over;
    }
    return outcome::moved;
}

} // namespace culvert::http
