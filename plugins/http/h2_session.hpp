// The server's end of one HTTP/2 connection. It is handed bytes and time, and gives bytes.
//
// Until its first request is started it belongs to no loop.
#pragma once

#include "h2_request.hpp"

#include <unordered_map>

namespace culvert::http {

class h2_session : pinned {
public:
    /// `on_output` comes from the loop, when a backend has given a reason to `produce`.
    explicit h2_session(callback<> on_output);
    ~h2_session();

    /// Takes an HTTP/1 request as stream 1. `client_settings` is the payload of a SETTINGS frame.
    void upgrade(const request_head& request, std::string_view client_settings);

    void receive(std::string_view bytes);

    /// An upgraded request waits for the preface: curl has room for little behind the 101.
    [[nodiscard]] bool has_unstarted() const noexcept {
        return has_preface_ && !unstarted_.empty();
    }

    /// The first of those requests. Null if it is gone, or is to be refused.
    [[nodiscard]] const request_head* next_request();

    /// Apart from `receive`, so that a request which is cancelled at once costs no backend.
    void start_requests(user_context& user);

    /// Adds frames to `output` until that is a full batch. Returns whether it is.
    [[nodiscard]] bool produce(buffer& output);

    /// Counts time that has passed, for the timeouts and the allowance of resets.
    void age(std::chrono::seconds passed);

    /// Takes no new requests, and finishes the others.
    void go_away();

    /// The user will send and take no more.
    void abandon();

    /// So many frames wait that nothing more should be received.
    [[nodiscard]] bool is_backed_up() const noexcept;

    /// Nothing is left to do, once what was produced has been sent.
    [[nodiscard]] bool is_over() const noexcept { return abandoned_ && requests_.empty(); }

private:
    struct callbacks;
    struct releaser {
        void operator()(nghttp2_session* raw) const noexcept { nghttp2_session_del(raw); }
    };

    [[nodiscard]] nghttp2_session* library() const noexcept { return library_.get(); }
    [[nodiscard]] h2_request* find(std::int32_t id) noexcept;
    h2_request& open(std::int32_t id);
    void on_frame(const nghttp2_frame& frame);
    void on_closed(std::int32_t id);
    void on_request_ready(std::int32_t id);
    [[nodiscard]] bool is_spent(std::int32_t id, const h2_request& request) const noexcept;
    void terminate(std::uint32_t error);

    std::unique_ptr<nghttp2_session, releaser> library_;
    std::unordered_map<std::int32_t, h2_request> requests_;
    std::vector<std::int32_t> unstarted_;
    callback<> on_output_;
    std::chrono::seconds idle_for_{}; ///< With no request, or in the middle of one head.
    std::int64_t recent_resets_ = 0;
    bool has_preface_ = false;
    bool terminated_ = false;
    bool abandoned_ = false;
};

} // namespace culvert::http
