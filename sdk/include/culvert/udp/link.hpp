// Packets in both directions over one work connection at a time. Where that has datagrams at
// both ends, the packets that fit go in those.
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

    /// Send a batch, then flush. Without a connection it waits a few seconds for one.
    void send(const packet& outgoing);
    void flush();

private:
    void on_ready(std::uint32_t events);
    void on_end_of_turn();
    void on_heartbeat();

    void receive();
    status receive_some();
    void parse(std::string_view bytes);
    void handle_frame(std::string_view frame, buffer& scratch);
    void on_datagram(culvert_text payload);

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
    delay_window window_;
    std::string failure_;
    bool more_to_receive_ = false;
    int silent_beats_ = 0;
    timer end_of_turn_{bind<&link::on_end_of_turn>(this)};
    timer heartbeat_{bind<&link::on_heartbeat>(this)};
};

} // namespace culvert::udp
