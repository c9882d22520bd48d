// Messages on streams: one at a time during a handshake, and then the control connection.
#pragma once

#include "io/task.hpp"
#include "wire/framing.hpp"

#include <culvert/buffer.hpp>
#include <culvert/stream.hpp>

#include <functional>

namespace culvert::session {

/// Reads no byte beyond the message, since those belong to the next layer.
io::task<wire::message> read_message(stream& from);

io::task<> write_message(stream& to, const wire::message& sent);

/// The last thing said on a stream that is refused. Gives up quietly if the peer does not take it.
void send_and_finish(stream& to, const wire::message& sent);

/// Whether a plugin may send this message.
[[nodiscard]] inline bool is_for_plugins(char type, std::string_view body) noexcept {
    return wire::is_foreign_type(type) && body.size() <= wire::largest_body;
}

template <class Expected>
io::task<Expected> read_expected(stream& from) {
    auto received = co_await read_message(from);
    if (!std::holds_alternative<Expected>(received)) {
        throw wire::malformed("the peer sent another message than the one that was due");
    }
    co_return std::get<Expected>(std::move(received));
}

/// Reads and writes at once. A reply goes to the request that awaits it, and any other message
/// to the handler.
class control : pinned {
public:
    struct handlers {
        std::function<void(wire::message)> on_message;

        /// Called once. FINISH if the peer ended the connection in good order.
        std::function<void(std::string_view reason, culvert_ending how)> on_lost;
    };

    /// Handlers are called from the loop, and must not destroy the control.
    control(stream connection, handlers told);

    /// Queues the message for the end of this turn. Throws `failure` if it is too long.
    void send(const wire::message& sent);

    /// Waits for the next `Reply` that is about `subject`. Any number may wait.
    template <class Reply>
    io::task<Reply> reply_about(std::string subject) {
        auto reply = co_await await_reply(Reply::type, std::move(subject));
        co_return std::get<Reply>(std::move(reply));
    }

    /// Ends the connection in good order. Destroying the control without this is a reset.
    void finish();

    [[nodiscard]] std::uint64_t messages_received() const noexcept { return received_; }

private:
    using pending_requests = std::multimap<std::pair<char, std::string>, io::slot<wire::message>*>;

    io::task<wire::message> await_reply(char type, std::string subject);
    void on_ready(std::uint32_t events);
    void serve();
    void flush();
    void receive();
    void dispatch(wire::message received);
    void lose(std::string_view reason, culvert_ending how);

    stream connection_;
    handlers told_;
    buffer input_;
    byte_queue output_;
    pending_requests pending_;
    std::uint64_t received_ = 0;
    bool lost_ = false;
    io::timer next_turn_{bind<&control::serve>(this)};
};

} // namespace culvert::session
