// The users' end of a UDP tunnel: one socket for all of them, and a work connection that is asked
// for when a datagram needs one.
//
// It sends only to those who have lately sent to it, and from the address that they asked.
#pragma once

#include <culvert/datagram.hpp>
#include <culvert/receiver.hpp>
#include <culvert/udp/flow_table.hpp>
#include <culvert/udp/link.hpp>

namespace culvert::udp {

class public_side : pinned {
public:
    /// Starts getting a work connection, such as with `entry::request_work`.
    using work_source = std::function<handle(outcome_handler)>;

    /// `losses` must outlive it.
    public_side(udp_socket socket, const codec& format, const limits& bounds, tally& losses,
                work_source get_work);

    /// Asks for no work connection for this long. Datagrams wait.
    void hold_off(std::chrono::milliseconds pause) noexcept;

    /// Ends the work connection, if there is one. The next datagram asks for another.
    void hang_up(std::string_view reason) { link_.hang_up(reason); }

    /// For the socket.
    void on_datagrams(std::span<const datagram> batch);
    void on_socket_events(std::uint32_t events);

private:
    struct way_back {
        address local;
        std::uint32_t scope;
    };

    void ask_for_work();
    void on_work(stream work, std::string_view reason);
    void on_pause_over();
    void on_packet(const packet& reply);
    void on_link_end(std::string_view reason);

    udp_socket socket_;
    bool sends_destination_;
    tally* losses_;
    work_source get_work_;
    flow_table<way_back> flows_;
    link link_;
    handle request_;
    bool wanted_ = false; ///< Datagrams have come since the last request.
    bool pausing_ = false;
    timer pause_{bind<&public_side::on_pause_over>(this)};
};

} // namespace culvert::udp
