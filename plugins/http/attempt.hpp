// One try at a request: HTTP/1.1 on one work connection, with a limit on the backend's silence.
// Its calls are the exchange's, which decides what to do about a setback.
#pragma once

#include "deadline.hpp"

#include <culvert/http/reader.hpp>
#include <culvert/http/writer.hpp>
#include <culvert/route.hpp>

namespace culvert::http {

/// Why there will be no response.
enum class setback : std::uint8_t {
    none,
    unreached, ///< No work connection came, so the backend has seen nothing.
    hung_up,   ///< Before the first byte of a response.
    garbled,   ///< What came is not a whole HTTP head.
    silent,
};

class attempt : pinned {
public:
    attempt(std::chrono::seconds patience, callback<> on_ready)
        : patience_(patience), on_ready_(on_ready) {}

    /// For the head, and any body that an earlier attempt took. Then call `use` or `connect`.
    [[nodiscard]] writer& out() noexcept { return out_; }
    void use(stream work) noexcept;
    void connect(const route& proxy, const endpoints& user);

    [[nodiscard]] status write(std::string_view body);
    void end_request(std::span<const field> trailers);

    [[nodiscard]] bool has_sent_all() const noexcept { return is_deaf_ || out_.waiting().empty(); }

    /// Ends the sending side of a tunnel, behind what is waiting.
    void shutdown();

    /// False while there is none, or with a `problem`.
    [[nodiscard]] bool peek_response(std::string_view method, response_head& into);
    void consume_response(const response_head& response);

    [[nodiscard]] status peek(std::string_view& lent) { return in_.peek_body(work_, lent); }
    void consume(std::size_t count) { in_.consume_body(work_, count); }
    [[nodiscard]] std::span<const field> trailers() const noexcept { return in_.trailers(); }

    [[nodiscard]] setback problem() const noexcept { return problem_; }
    [[nodiscard]] const std::string& reason() const noexcept { return reason_; }

    /// Gives up the work connection. It is empty unless fit for another request.
    [[nodiscard]] stream leave();

    /// Joins `user` to the tunnel that the response has opened.
    void relay(const route& proxy, stream user);

private:
    void on_work_ready(std::uint32_t events);
    void on_silence();
    void flush(bool has_moved = false);
    void fail(setback why, std::string_view reason);

    std::chrono::seconds patience_;
    callback<> on_ready_;
    handle wanted_;
    stream work_;
    writer out_;
    reader in_;
    deadline silence_{bind<&attempt::on_silence>(this)};
    std::string reason_;
    setback problem_ = setback::none;
    bool request_ended_ = false;
    bool shutdown_due_ = false;
    bool is_blocked_ = false;  ///< The last `write` answered CULVERT_AGAIN.
    bool is_deaf_ = false;     ///< Writing has failed. A response may be waiting all the same.
    bool has_heard_ = false;   ///< Any response, be it interim.
    bool is_answered_ = false; ///< The final one.
    bool keep_alive_ = false;
};

} // namespace culvert::http
