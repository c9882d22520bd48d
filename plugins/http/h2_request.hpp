// One stream of an HTTP/2 connection, and the exchange that it drives.
//
//     DATA ──▶ exchange, or `backlog_` while that is full; credit goes back for what it has taken
//     DATA ◀── exchange, read only when the user's window and the connection have room
#pragma once

#include "exchange.hpp"
#include "h2_head.hpp"

#include <culvert/buffer.hpp>

#include <nghttp2/nghttp2.h>

#include <optional>

namespace culvert::http {

class h2_request : pinned {
public:
    /// `on_ready` gets the id when it is time for `advance`.
    h2_request(nghttp2_session* session, std::int32_t id, callback<std::int32_t> on_ready);
    ~h2_request();

    // What the user sends, in this order.
    void add_field(std::string_view name, std::string_view value);
    void end_head(bool has_more);
    void add_body(std::string_view bytes);
    void add_trailer(std::string_view name, std::string_view value);
    void end_request();

    /// Between `end_head` and `start`. Null if the request is to be refused.
    [[nodiscard]] const request_head* head() noexcept;

    void start(user_context& user);

    /// Moves all that can be moved now, and leaves frames with nghttp2.
    void advance();

    /// The response's last frame has gone out.
    void end_response();

    /// Counts time that has passed, and resets the stream if it has stalled for too long.
    void age(std::chrono::seconds passed);

    [[nodiscard]] bool awaits_head() const noexcept { return stage_ == stage::head; }

    /// Whether the user has given the stream up, or made nghttp2 do so.
    [[nodiscard]] bool was_cancelled() const noexcept;

    /// Both sides have ended in good order, yet the user's last bytes are still on their way.
    [[nodiscard]] bool lingers() const noexcept;

private:
    enum class stage : std::uint8_t { head, waiting, responding, answered, cut };

    void on_exchange_ready() { on_ready_(id_); }
    std::size_t pass_on(std::string_view bytes);
    void upload();
    void take_heads();
    void respond(const response_head& response);
    void refuse(unsigned status_code);
    ssize_t read_body(std::span<char> room, std::uint32_t& flags);
    bool submit_trailers();
    [[nodiscard]] bool drops_body() const noexcept;
    void drop(std::size_t count);
    void cut(std::uint32_t error);
    [[nodiscard]] bool waits_for_user() const noexcept;

    nghttp2_session* session_;
    std::int32_t id_;
    callback<std::int32_t> on_ready_;
    std::optional<h2_head> head_; ///< Until the exchange has it.
    std::optional<exchange> exchange_;
    byte_queue backlog_;
    std::vector<std::pair<std::string, std::string>> trailers_;
    std::size_t trailers_size_ = 0;
    std::size_t dropped_ = 0;
    std::chrono::seconds stalled_for_{};
    unsigned refusal_ = 0;
    stage stage_ = stage::head;
    bool asks_for_tunnel_ = false;
    bool owes_end_ = false; ///< The exchange is yet to hear `end_request`.
    bool request_ended_ = false;
    bool wants_body_ = true; ///< False once the response shows that the rest is of no use.
    bool deferred_ = false;  ///< nghttp2 has been told that there is no more body for now.
};

} // namespace culvert::http
