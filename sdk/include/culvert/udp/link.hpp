// Packets in both directions over one work connection at a time. Where that has datagrams at
// both ends, the packets that fit go in those.
//
// With a codec that has a wider one, the local end makes an offer and the public end answers it.
// It must be that way round, since frpc takes all that reaches its local end for a packet.
#pragma once

#include <culvert/stream_datagrams.hpp>
#include <culvert/udp/delay_window.hpp>
#include <culvert/udp/limits.hpp>
#include <culvert/udp/outbox.hpp>

namespace culvert::udp {

class link : pinned {
public:
    /// As in frp, the end at the local service pings, and the other gives up on a silent one.
    enum class role : std::uint8_t { public_end, local_end };

    struct handlers {
        callback<const packet&> on_packet; ///< Must leave the link alone.
        callback<std::string_view> on_end; ///< May destroy the link, or attach another connection.
    };

    link(role end, const codec& format, const limits& bounds, tally& losses, handlers owner);

    [[nodiscard]] bool attached() const noexcept { return static_cast<bool>(work_); }
    void attach(stream work);

    /// Ends the connection, if there is one. `on_end` follows from the loop.
    void hang_up(std::string_view reason);

    /// Send a batch, then flush. Without a connection it waits a few seconds for one.
    void send(const packet& outgoing);
    void flush();

private:
    enum class peer_width : std::uint8_t { unknown, narrow, wide };

    /// One that only the wider codec holds, while the peer may yet make an offer.
    struct large_packet {
        culvert_endpoints user;
        std::string zone;
        std::string payload;
    };

    void on_ready(std::uint32_t events);
    void on_end_of_turn();
    void on_heartbeat();

    void receive();
    status receive_some();
    void parse(std::string_view bytes);
    void handle_frame(std::string_view frame, buffer& scratch);
    void on_datagram(culvert_text payload);

    void on_offer();
    void on_no_offer();

    void send_large(const packet& outgoing);
    void resend_large();
    bool send_as_datagram(const packet& outgoing);
    void transmit();
    void send_signal(frame_kind kind);
    void fail(std::string_view reason);

    role role_;
    const codec* codec_;
    std::size_t largest_payload_;
    tally* losses_;
    handlers owner_;

    stream work_;
    stream_datagrams datagrams_;
    bool invited_ = false; ///< To send `datagrams_`.
    buffer partial_;       ///< The start of a frame.
    outbox outbox_;
    peer_width width_ = peer_width::unknown;
    std::vector<large_packet> large_;
    delay_window window_;
    std::string failure_;
    bool more_to_receive_ = false;
    int silent_beats_ = 0;
    timer end_of_turn_{bind<&link::on_end_of_turn>(this)};
    timer offer_deadline_{bind<&link::on_no_offer>(this)};
    timer heartbeat_{bind<&link::on_heartbeat>(this)};
};

} // namespace culvert::udp
