#include "attempt.hpp"

#include <culvert/prefixed.hpp>

namespace culvert::http {

void attempt::use(stream work) noexcept {
    work_ = std::move(work);
    work_.on_ready(bind<&attempt::on_work_ready>(this));
}

void attempt::connect(const route& proxy, const endpoints& user) {
    wanted_ = proxy.request_work(user, [this](stream work, std::string_view reason) {
        if (work) {
            use(std::move(work));
        } else {
            fail(setback::unreached, reason);
        }
        const auto on_ready = on_ready_;
        on_ready();
    });
}

status attempt::write(std::string_view body) {
    if (!work_) {
        return CULVERT_AGAIN;
    }
    const auto result = is_deaf_ ? CULVERT_FAILED : out_.write_body(work_, body);
    is_deaf_ = result == CULVERT_FAILED;
    is_blocked_ = result == CULVERT_AGAIN;
    flush(result > 0);
    return result == CULVERT_FAILED ? status_of(body.size()) : result;
}

void attempt::end_request(std::span<const field> trailers) {
    request_ended_ = true;
    out_.end_body(trailers);
    flush();
}

void attempt::shutdown() {
    shutdown_due_ = true;
    flush();
}

bool attempt::peek_response(std::string_view method, response_head& into) {
    if (!work_) {
        return false;
    }
    flush();
    std::string_view bytes;
    const auto result = in_.peek_head(work_, bytes);
    if (result == CULVERT_AGAIN) {
        return false;
    }
    if (result > 0 && parse_response(bytes, method, into)) {
        return true;
    }
    if (result > 0 || in_.why_failed() != fault::cut) {
        fail(setback::garbled, "the backend's response is malformed");
    } else if (has_heard_ || !in_.read_ahead().empty()) {
        fail(setback::garbled, "the backend hung up in the middle of its response");
    } else {
        const auto cause = work_.why_cut();
        fail(setback::hung_up, cause.empty() ? "the backend hung up" : cause);
    }
    return false;
}

void attempt::consume_response(const response_head& response) {
    has_heard_ = true;
    if (!response.is_interim()) {
        is_answered_ = true;
        keep_alive_ = response.keep_alive;
        silence_.clear();
    }
    in_.consume_head(work_, response);
}

stream attempt::leave() {
    const bool is_sent = request_ended_ && !is_deaf_ && out_.waiting().empty();
    if (!work_ || !is_sent || !is_answered_ || !in_.between_messages()) {
        work_.reset();
    } else if (!keep_alive_ || !in_.read_ahead().empty()) {
        work_.finish();
    }
    return stream(work_.release());
}

void attempt::relay(const route& proxy, stream user) {
    proxy.relay(with_prefix(std::string(out_.waiting()), std::move(user)),
                with_prefix(std::string(in_.read_ahead()), std::move(work_)));
}

void attempt::on_work_ready(std::uint32_t events) {
    if ((events & (CULVERT_WRITABLE | CULVERT_BROKEN)) != 0) {
        flush();
    }
    const auto on_ready = on_ready_;
    on_ready();
}

void attempt::on_silence() {
    fail(setback::silent, "the backend gave no response in time");
    const auto on_ready = on_ready_;
    on_ready();
}

/// Also keeps the time, which runs only while it is the backend's turn.
void attempt::flush(bool has_moved) {
    if (!work_) {
        return;
    }
    if (const auto before = out_.waiting().size(); before > 0 && !is_deaf_) {
        is_deaf_ = out_.flush(work_) == CULVERT_FAILED;
        has_moved = has_moved || out_.waiting().size() < before;
    }
    const bool is_sent = out_.waiting().empty();
    if (is_sent && std::exchange(shutdown_due_, false)) {
        work_.shutdown();
    }
    if (is_answered_ || (is_sent && !request_ended_ && !is_blocked_)) {
        silence_.clear();
    } else if (has_moved || !silence_.is_set()) {
        silence_.set(patience_);
    }
}

void attempt::fail(setback why, std::string_view reason) {
    problem_ = why;
    reason_ = reason;
    silence_.clear();
    work_.reset();
}

} // namespace culvert::http
