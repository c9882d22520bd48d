// A connection on a UDP socket, as a stream.
//
// What is written leaves at once. What arrives is acked at the end of the turn, when the reader
// has made room and may have an answer to send along. A stream that is finished lingers until all
// of it is acked.
#pragma once

#include "connection.hpp"

#include <culvert/steering.hpp>
#include <culvert/stream_base.hpp>

namespace kcp {

/// For every socket. A burst of the peer's must fit while this thread is busy.
inline constexpr std::uint32_t socket_buffer = 4 << 20;

class session final : public culvert::stream_base<session>, outlet {
public:
    /// On a socket of its own. Its handshake is done when the peer has answered.
    session(std::uint32_t conversation, culvert::udp_socket socket, const culvert::address& peer);

    /// For a listener. It holds `ticket` for as long as the host waits for a login.
    session(std::uint32_t conversation, std::unique_ptr<culvert::steered_port> port,
            const culvert::address& peer, std::shared_ptr<void> ticket);

    void close(culvert_ending ending) noexcept;
    std::size_t fact(culvert_fact which, std::span<char> into) noexcept;
    culvert::status handshake() noexcept;
    culvert::status read(std::span<char> into) noexcept;
    culvert::status peek(std::string_view& lent) noexcept;
    void consume(std::size_t count) noexcept;
    culvert::status write(std::string_view data) noexcept;
    void shutdown() noexcept;

    void on_datagrams(std::span<const culvert::datagram> batch) noexcept;
    void on_socket_events(std::uint32_t events) noexcept;

private:
    ~session() = default;

    char* room_for(std::size_t size) override;
    void send(std::string_view datagram) override;

    [[nodiscard]] culvert::udp_socket& socket() noexcept {
        return port_ ? port_->socket() : own_socket_;
    }
    [[nodiscard]] std::string_view failure() const noexcept;

    void transmit(instant now) noexcept;
    void on_alarm() noexcept;
    void work() noexcept;
    void linger(instant now) noexcept;
    void depart(bool is_cut) noexcept;

    std::unique_ptr<culvert::steered_port> port_;
    culvert::udp_socket own_socket_;
    culvert::address peer_;
    instant born_ = culvert::clock::now();
    connection connection_;
    std::shared_ptr<void> ticket_;
    std::string_view socket_failure_;

    bool writer_waits_ = false;
    bool failure_told_ = false;
    instant lingers_until_ = never;
    std::int64_t oldest_seen_ = -1; ///< While it lingers.

    instant alarm_at_ = never;
    culvert::timer alarm_{culvert::bind<&session::on_alarm>(this)};
    culvert::timer end_of_turn_{culvert::bind<&session::work>(this)};
};

} // namespace kcp
