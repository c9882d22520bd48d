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

#include "user_context.hpp"

#include <culvert/http/head.hpp>

namespace culvert::http {

class exchange : pinned {
public:
    exchange(user_context& user, callback<> on_ready);

    /// Pools the work connection if both messages are complete, and resets it otherwise.
    ~exchange();

    /// Copies what `request` views. It must be as `parse_request` gives it: valid texts, one Host,
    /// and `body` and `length` set. Follow with `write`, `end_request` or `peek_response`.
    void start(request_head request);

    /// The request's body, or the user's bytes once there is a tunnel. A count or CULVERT_AGAIN:
    /// what the backend no longer wants is taken and dropped.
    [[nodiscard]] status write(std::string_view body);

    /// Ends a request that has a body, or the user's side of a tunnel.
    void end_request(std::span<const field> trailers = {});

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
    [[nodiscard]] bool is_tunnel() const noexcept;
};

} // namespace culvert::http
