// Carrying out the server's orders, until a probe has got through.
//
// A receiver answers the first probe that reaches it, and a sender waits for that answer. So both
// settle on the same path, of however many there are.
#pragma once

#include "schedule.hpp"
#include "secrets.hpp"

#include <culvert/datagram.hpp>
#include <culvert/loop.hpp>

#include <deque>

namespace xtcp {

struct hole {
    culvert::udp_socket socket; ///< Connected to the peer, so that nobody else is heard.
    address peer{};
    bool peer_is_culvert = false;
};

class puncher : culvert::pinned {
public:
    struct handlers {
        /// A receiver has sent all of its openers.
        std::function<void()> on_open;

        /// Gets a hole, or one without a socket and the reason. It must destroy the puncher.
        std::function<void(hole, std::string)> on_done;
    };

    puncher(culvert::udp_socket socket, const whereabouts& own, const nat_hole_resp& plan,
            std::string_view secret, handlers told);

private:
    struct lane {
        puncher* whole;
        culvert::udp_socket socket;

        void on_datagrams(std::span<const culvert::datagram> batch);
        static void on_socket_events(std::uint32_t /*events*/) noexcept {}
    };

    void add_lane(culvert::udp_socket socket);
    void fire();
    [[nodiscard]] bool is_awaited(const nat_hole_sid& probe) const;
    void settle_on(lane& way, culvert::datagram arrived, nat_hole_sid probe);

    orders given_;
    probe_cipher cipher_;
    nat_hole_sid probe_;
    handlers told_;
    std::deque<lane> lanes_;
    std::vector<shot> shots_;
    std::size_t fired_ = 0;
    culvert::clock::time_point began_ = culvert::clock::now();
    culvert::timer timer_{culvert::bind<&puncher::fire>(this)};
};

} // namespace xtcp
