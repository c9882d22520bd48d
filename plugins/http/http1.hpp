// The user's side of HTTP/1: one connection, whose requests each get an exchange in turn.
//
// A bare socket moves to the loop of its first request's proxy, where its work connections are.
// From then on a small request costs one read and one write here.
#pragma once

#include "exchange.hpp"

namespace culvert::http {

/// Serves `user`, which may be any stream, until it ends.
void serve_http1(stream user, entrance way_in);

/// Owns itself.
class http1_connection final : loose_object {
public:
    /// `found` is the route of the first request, if the connection has moved to be near it.
    static void serve(stream user, entrance way_in, std::string_view read_ahead, route found);

private:
    enum class outcome : std::uint8_t { waits, moved, over };
    enum class awaited : std::uint8_t { backend, request, head, progress, last_words };

    http1_connection(stream user, entrance way_in, std::string_view read_ahead, route found);
    ~http1_connection() = default;

    void on_user_ready(std::uint32_t events);
    void on_timeout();
    void on_shutdown();
    void pump();
    outcome step();
    outcome wait(bool has_moved);

    outcome begin_request();
    outcome move_home(route found);
    outcome forward_request();
    outcome forward_head();
    outcome forward_body();
    void write_head(const response_head& response);
    outcome open_tunnel();
    outcome refuse(unsigned status);
    outcome cut_short();

    stream user_;
    user_context context_;
    reader in_;
    writer out_;
    route found_;
    std::unique_ptr<exchange> exchange_;

    /// Of the request in hand.
    struct progress {
        bool is_http_1_0 = false;
        bool keep_alive = false;
        bool may_skip_body = false; ///< What is left of it after the response will come, and soon.
        bool request_ended = false;
        bool is_answered = false;
        bool ends_by_closing = false;
        bool response_ended = false;
    } now_;

    deadline deadline_{bind<&http1_connection::on_timeout>(this)};
    std::optional<timer> next_turn_;
    handle shutdown_watch_ = watch_shutdown(bind<&http1_connection::on_shutdown>(this));
    awaited awaited_ = awaited::backend;
    bool is_first_ = true;
    bool is_blocked_ = false; ///< The user takes no more for now.
    bool is_last_ = false;    ///< No further request is taken.
};

} // namespace culvert::http
