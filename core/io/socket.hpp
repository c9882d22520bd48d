// A connected TCP socket as a stream.
//
// It remembers what epoll and its own last calls showed, and answers CULVERT_AGAIN without asking
// the kernel. Until it is finished, closing it sends a reset: that holds too when the process is
// killed, so a cut stream never looks complete.
#pragma once

#include "io/send_queue.hpp"
#include "io/system.hpp"
#include "io/timer.hpp"

#include <culvert/net.hpp>
#include <culvert/stream_base.hpp>

namespace culvert::io {

/// A new TCP socket with `options` applied; accepted sockets inherit them. Empty on failure.
[[nodiscard]] descriptor open_tcp_socket(int family, const tcp_options& options);

void set_tcp_options(const descriptor& target, const tcp_options& options);

class socket final : public stream_base<socket> {
public:
    enum class state : std::uint8_t { connecting, connected };

    /// Joins the current loop. The handshake of one that is connecting is TCP's own.
    [[nodiscard]] static stream adopt(descriptor connection, const address& peer, state initial);

    /// How many exist in this process.
    [[nodiscard]] static std::size_t count() noexcept;

    /// Takes the descriptor out of this loop, so that another may adopt it. Empty, with the socket
    /// untouched, if it has state that would be lost.
    [[nodiscard]] descriptor detach() noexcept;

    /// Reads without consuming.
    status preview(std::span<char> into) noexcept;

    /// `read` and `write` with a kernel pipe in place of memory. When `splice_to` moves nothing,
    /// only `read` can tell why: splice stops at urgent data as it does at the end.
    std::size_t splice_to(int pipe, std::size_t most) noexcept;
    status splice_from(int pipe, std::size_t count) noexcept;

    status handshake() const noexcept;
    status read(std::span<char> into) noexcept;
    status write(std::string_view data) noexcept;
    void shutdown() noexcept;
    void close(culvert_ending ending) noexcept;
    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept;

private:
    socket(descriptor connection, const address& peer, state initial);
    ~socket();

    template <class Call>
    status receive(Call call) noexcept;
    template <class Call>
    status send(Call call) noexcept;

    void on_events(std::uint32_t events) noexcept;
    void on_room() noexcept;
    void linger() noexcept;
    void leave() noexcept { delete this; }

    descriptor connection_;
    address peer_;
    int error_ = 0;
    bool readable_;
    bool writable_;
    bool short_read_drains_ = true; ///< Not with a FIN or urgent data waiting behind it.
    bool input_ended_ = false;
    bool output_ended_ = false;
    bool ever_blocked_ = false;
    std::unique_ptr<send_queue> send_queue_;
    std::unique_ptr<timer> lingering_;
};

} // namespace culvert::io
