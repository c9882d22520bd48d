// One KCP connection, as pure logic: it is handed datagrams and the time, and says when it next
// has something to do.
//
// KCP itself has no opening, no end and no sign of life. Here a probe of the peer's window serves
// as the first and the last, as frp answers it too.
#pragma once

#include "receiver.hpp"
#include "repair.hpp"
#include "sender.hpp"

namespace kcp {

/// Where datagrams go.
class outlet : culvert::pinned {
public:
    /// Room to build one in, or null if there is none now.
    [[nodiscard]] virtual char* room_for(std::size_t size) = 0;
    virtual void send(std::string_view datagram) = 0;

protected:
    ~outlet() = default;
};

enum class health : std::uint8_t {
    opening, ///< The peer has yet to be heard.
    open,
    forgotten, ///< The peer has closed its end, or has restarted.
    reset,
    silent,
};

inline constexpr duration silence_limit = 30s;

class connection {
public:
    /// Both ends must start with the same number, and on the wire that is 0.
    connection(std::uint32_t conversation, outlet& out, instant now, std::int64_t first_number = 0);

    [[nodiscard]] health state() const noexcept { return state_; }
    [[nodiscard]] sender& outgoing() noexcept { return sender_; }
    [[nodiscard]] receiver& incoming() noexcept { return receiver_; }

    void receive(std::string_view datagram, instant now);

    /// Sends all that is due. Call it after any other call, and at the deadline.
    void transmit(instant now);
    [[nodiscard]] instant deadline() const noexcept;

    /// Ends the stream behind what was written. frp cannot be told.
    void shutdown() noexcept;

    /// The last call: sends the acks that are waiting, or tells the peer that it was cut.
    void leave(bool is_cut, instant now);

private:
    void receive_segments(std::string_view packet, instant now);
    void receive_mark(std::uint8_t given) noexcept;
    [[nodiscard]] bool shows_a_restart(const segment& arrived, instant now) const noexcept;
    [[nodiscard]] instant next_probe() const noexcept;

    void send_acks(instant now);
    void send_data(instant now);
    void send_notice(command kind, std::uint8_t with_mark, instant now);
    void complete_group(instant now);

    /// Adds a header to the datagram. Returns the room behind it, or null if there is none now.
    char* put(segment header, std::size_t size, instant now);
    void finish_datagram(instant now);

    std::uint32_t conversation_;
    outlet* out_;
    sender sender_;
    receiver receiver_;
    health state_ = health::opening;
    bool peer_is_culvert_ = false;
    bool shut_down_ = false;
    bool owes_window_ = false;

    instant heard_at_;
    instant data_at_; ///< When data last went either way.
    instant probed_at_;
    instant first_acked_at_ = never;

    repairer repairer_;
    parity_maker parity_;
    instant group_deadline_ = never;

    char* datagram_ = nullptr; ///< The one being built.
    std::size_t filled_ = 0;
    bool in_group_ = false;
    bool blocked_ = false;
};

} // namespace kcp
