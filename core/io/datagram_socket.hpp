// A UDP socket on a loop. abi/datagram.h describes each call.
//
// Datagrams go to the owner as soon as epoll tells of them, one batch a turn. What the owner sends
// leaves at the end of the turn, and only then does it hear of troubles.
#pragma once

#include "io/datagram_outbox.hpp"
#include "io/timer.hpp"

namespace culvert::io {

class datagram_socket : pinned {
public:
    using batch_handler = callback<const datagram*, std::size_t>;
    using event_handler = callback<std::uint32_t>;

    /// Throws `failure`.
    explicit datagram_socket(const udp_options& options);
    ~datagram_socket();

    /// How many with CULVERT_UDP_CONNECTION are open, on all loops.
    [[nodiscard]] static std::size_t connections() noexcept;

    /// Either handler may destroy the socket.
    void watch(batch_handler on_datagrams, event_handler on_events);

    [[nodiscard]] const address& local() const noexcept { return port_.local; }
    [[nodiscard]] culvert_status send(const datagram& outgoing);
    [[nodiscard]] char* reserve(std::size_t size);
    void flush();
    [[nodiscard]] std::uint64_t take_losses() noexcept {
        return std::exchange(troubles_.losses, 0);
    }

private:
    [[nodiscard]] bool make_room();
    void transmit();
    void watch_for_room(bool blocked);
    void on_kernel_events(std::uint32_t events);
    void receive();
    void on_end_of_turn();

    datagram_port port_;
    datagram_outbox outbox_;
    datagram_troubles troubles_;
    batch_handler on_datagrams_;
    event_handler on_events_;
    bool is_connection_;
    bool stopping_ = false;
    bool readable_ = false;
    bool blocked_ = false;     ///< The kernel's buffer is full, and epoll watches for room.
    bool turned_away_ = false; ///< The owner awaits CULVERT_UDP_WRITABLE.
    timer reader_{bind<&datagram_socket::receive>(this)};
    timer end_of_turn_{bind<&datagram_socket::on_end_of_turn>(this)};
};

} // namespace culvert::io
