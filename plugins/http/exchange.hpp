// One request and its response, between a user of any HTTP version and a backend.
//
//     user's side ── start, write, end_request ──▶ exchange ──▶ work connection
//     user's side ◀── peek_response, peek ──────── exchange ◀── work connection, or a page of ours
//
// It routes, authorises and rewrites; takes a pooled or a new work connection; retries and fails
// over. Whatever goes wrong before the response's head becomes a response too, such as a 502.
//
// It is used as a stream is. No call blocks or calls back: try, and on CULVERT_AGAIN wait for
// `on_ready`, inside which it may be destroyed. What it lends lasts until the next call on it or
// the return to the loop. Bodies are plain bytes, without HTTP/1's framing.
#pragma once

#include "admission.hpp"
#include "attempt.hpp"

#include <optional>

namespace culvert::http {

class exchange : pinned {
public:
    exchange(user_context& user, callback<> on_ready);

    /// Pools the work connection if both messages are complete, and resets it otherwise.
    ~exchange();

    /// Copies what `request` views. It must be as `parse_request` gives it: valid texts, one Host,
    /// and `body` and `length` set. Follow with `write`, `end_request` or `peek_response`.
    /// `found` is what `find_route` gave for it, if that was asked.
    void start(request_head request, route found = {});

    /// The request's body, or the user's bytes once there is a tunnel. A count or CULVERT_AGAIN:
    /// what the backend no longer wants is taken and dropped. A tunnel's bytes are taken only after
    /// `consume_response`, so try again then.
    [[nodiscard]] status write(std::string_view body);

    /// Ends a request that has a body, or the user's side of a tunnel.
    void end_request(std::span<const field> trailers = {});

    /// Whether all that was written has left, or never will. `on_ready` comes when it turns true.
    [[nodiscard]] bool has_sent_all() const noexcept {
        return !attempt_ || attempt_->has_sent_all();
    }

    /// The next head, or null for now. Interim ones may precede the final one. Its fields are
    /// ready for the user: Content-Length is there when it is known, and nothing hop-by-hop but
    /// the Connection and Upgrade of a 101. Call `consume_response` before any other call.
    [[nodiscard]] const response_head* peek_response();
    void consume_response();

    /// The final response's body, or the backend's bytes in a tunnel. CULVERT_END only after all
    /// of it; CULVERT_FAILED if it was cut short, which the user must be made to see.
    [[nodiscard]] status peek(std::string_view& lent);
    void consume(std::size_t count);

    /// After CULVERT_END.
    [[nodiscard]] std::span<const field> trailers() const noexcept;

    /// Whether the final response is a 101, or a 2xx to CONNECT.
    [[nodiscard]] bool is_tunnel() const noexcept { return is_tunnel_; }

    /// Leaves a tunnel to the host's relay, in place of `write` and `peek`.
    void relay(stream user);

private:
    void keep(request_head request);
    void begin_attempt(stream pooled);
    void on_setback();
    [[nodiscard]] bool try_again(setback why);
    [[nodiscard]] bool accept_response();
    void give_up(unsigned status, std::string_view reason);
    void answer(own_response response);
    void record(std::string_view body);

    user_context* user_;
    callback<> on_ready_;

    buffer texts_; ///< What `request_` views.
    request_head request_;
    destination to_;
    std::optional<attempt> attempt_;
    buffer body_so_far_; ///< For another attempt.

    response_head response_;
    std::unique_ptr<own_response> own_;
    std::string own_length_;
    std::string_view own_unread_;

    std::size_t interim_size_ = 0;
    bool may_repeat_ = true; ///< `body_so_far_` is all that has been taken.
    bool was_pooled_ = false;
    bool is_personal_ = false; ///< The work connection must serve no other user.
    bool request_ended_ = false;
    bool tunnel_ended_ = false; ///< The user's side of it, which may end before it opens.
    bool is_answered_ = false;  ///< The final response has been consumed.
    bool is_tunnel_ = false;
};

} // namespace culvert::http
