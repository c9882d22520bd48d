// The server's port. A peer that passes the gate gets a session on the next loop.
#pragma once

#include "gate.hpp"

#include <culvert/loop.hpp>
#include <culvert/steering.hpp>

#include <deque>

namespace kcp {

class listener : culvert::pinned {
public:
    /// Throws `culvert::failure`.
    listener(const std::string& host, std::uint16_t port, culvert::stream_handler on_accept);

    void on_datagrams(std::span<const culvert::datagram> batch);
    void on_socket_events(std::uint32_t /*events*/) noexcept {}

private:
    /// What frp sends before it is challenged, kept for a moment so that it need not send it again.
    struct opening {
        std::string origin;
        std::string bytes;
    };

    void on_stray(const culvert::datagram& stray, const std::string& origin, instant now);
    void admit(const culvert::datagram& proof, const std::string& origin,
               std::uint32_t conversation);
    void forget_openings() noexcept { openings_.clear(); }

    gate gate_;
    culvert::steering_listener port_;
    std::deque<opening> openings_;
    culvert::timer forgetting_{culvert::bind<&listener::forget_openings>(this)};
};

} // namespace kcp
