// The test's hand on a stream: it finishes the handshake, sends what it is given, and keeps what
// arrives. It retries a call only when the stream says so, which makes a lost wake-up show.
#pragma once

#include "io/timer.hpp"

#include <culvert/stream.hpp>

namespace culvert::test {

/// Acts only while its loop runs.
class talker : pinned {
public:
    explicit talker(stream driven);

    void send(std::string_view bytes);

    /// Shuts the sending side down, behind all that was given to `send`.
    void shutdown();

    void stop_reading() noexcept { reading_ = false; }
    void resume_reading();

    [[nodiscard]] const std::string& received() const noexcept { return received_; }
    [[nodiscard]] std::string take_received() { return std::exchange(received_, {}); }

    /// How much the stream has taken.
    [[nodiscard]] std::size_t sent() const noexcept { return sent_; }

    [[nodiscard]] bool connected() const noexcept { return connected_; }
    [[nodiscard]] bool ended() const noexcept { return ended_; }
    [[nodiscard]] bool cut() const noexcept { return cut_; }
    [[nodiscard]] bool done() const noexcept { return ended_ || cut_; }

    /// For facts, and to finish or reset it.
    [[nodiscard]] stream& line() noexcept { return line_; }

private:
    void on_ready(std::uint32_t events);
    void work();
    void write();
    void read();

    stream line_;
    std::string outgoing_;
    std::string received_;
    std::size_t sent_ = 0;
    std::uint32_t worth_trying_ = CULVERT_READABLE | CULVERT_WRITABLE;
    bool connected_ = false;
    bool reading_ = true;
    bool shutdown_due_ = false;
    bool ended_ = false;
    bool cut_ = false;
    io::timer next_turn_{bind<&talker::work>(this)};
};

} // namespace culvert::test
