// An HTTP/1 connection's life: its turns on the loop, its time limits and its end.

#include "http1.hpp"

namespace culvert::http {
namespace {

constexpr int steps_per_turn = 16;

/// A user who has stopped sending may have left, or may still be reading. It is served for as long
/// as the backend keeps talking.
constexpr std::chrono::seconds parting_patience{3};

} // namespace

void serve_http1(stream user, entrance way_in) {
    http1_connection::serve(std::move(user), std::move(way_in), {}, {});
}

void http1_connection::serve(stream user, entrance way_in, std::string_view read_ahead,
                             route found) {
    (new http1_connection(std::move(user), std::move(way_in), read_ahead, std::move(found)))
        ->pump();
}

http1_connection::http1_connection(stream user, entrance way_in, std::string_view read_ahead,
                                   route found)
    : user_(std::move(user)), context_(std::move(way_in), user_), in_(read_ahead),
      found_(std::move(found)) {
    user_.on_ready(bind<&http1_connection::on_user_ready>(this));
}

void http1_connection::on_user_ready(std::uint32_t events) {
    if ((events & CULVERT_BROKEN) != 0) {
        delete this;
    } else {
        pump();
    }
}

void http1_connection::on_timeout() {
    if (awaited_ == awaited::head && !in_.read_ahead().empty()) {
        refuse(408);
    } else if (awaited_ == awaited::head || awaited_ == awaited::request) {
        is_last_ = true;
    } else {
        delete this;
        return;
    }
    pump();
}

void http1_connection::on_shutdown() {
    is_last_ = true;
    pump();
}

void http1_connection::pump() {
    auto result = step();
    int steps = 0;
    for (; result == outcome::moved && steps < steps_per_turn; ++steps) {
        result = step();
    }
    if (result == outcome::moved) {
        if (!next_turn_) {
            next_turn_.emplace(bind<&http1_connection::pump>(this));
        }
        next_turn_->defer();
        deadline_.clear();
    } else if (result == outcome::over || wait(steps > 0) == outcome::over) {
        delete this;
    }
}

http1_connection::outcome http1_connection::step() {
    is_blocked_ = false;
    if (exchange_ && !(now_.is_answered && exchange_->is_tunnel())) {
        const auto inward = now_.request_ended ? outcome::waits : forward_request();
        if (inward == outcome::over || !exchange_) {
            return inward;
        }
        return std::max(inward, now_.is_answered ? forward_body() : forward_head());
    }
    if (const auto flushed = out_.flush(user_); flushed <= 0) {
        is_blocked_ = true;
        return flushed == CULVERT_AGAIN ? outcome::waits : outcome::over;
    }
    if (exchange_) {
        return open_tunnel();
    }
    if (is_last_) {
        user_.finish();
        return outcome::over;
    }
    return begin_request();
}

/// Sends what has gathered, and sets the time limit for whatever is to come next.
http1_connection::outcome http1_connection::wait(bool has_moved) {
    const auto unsent = out_.waiting().size();
    const auto flushed = is_blocked_ ? CULVERT_AGAIN : out_.flush(user_);
    if (flushed == CULVERT_FAILED) {
        return outcome::over;
    }
    auto next = awaited::backend;
    std::string_view unread;
    if (flushed == CULVERT_AGAIN || (exchange_ && (!now_.request_ended || now_.response_ended))) {
        next = awaited::progress;
    } else if (!exchange_) {
        next = is_first_ || !in_.read_ahead().empty() ? awaited::head : awaited::request;
    } else if (const auto input = in_.peek(user_, unread); input == CULVERT_END) {
        next = awaited::last_words;
    } else if (input == CULVERT_FAILED) {
        return outcome::over;
    }
    has_moved = has_moved || out_.waiting().size() < unsent;
    const bool is_new = std::exchange(awaited_, next) != next || !deadline_.is_set();
    if (next == awaited::backend) {
        deadline_.clear();
    } else if (next == awaited::head && (is_new || has_moved)) {
        deadline_.set(head_patience);
    } else if (is_new || has_moved) {
        deadline_.set(next == awaited::last_words ? parting_patience : idle_patience);
    }
    return outcome::waits;
}

} // namespace culvert::http
