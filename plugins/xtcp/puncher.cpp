#include "puncher.hpp"

#include <random>

namespace xtcp {
namespace {

constexpr milliseconds usual_patience{5000};
constexpr std::uint32_t tunnel_socket_buffer = 4 << 20;

/// It keeps `from_culvert` out of the cipher's first block, which the IV could change unnoticed.
constexpr std::size_t nonce_size = 16;

} // namespace

puncher::puncher(culvert::udp_socket socket, const whereabouts& own, const nat_hole_resp& plan,
                 std::string_view secret, handlers told)
    : given_(plan.given), cipher_(secret), probe_{.transaction_id = new_id(),
                                                  .sid = plan.sid,
                                                  .nonce = std::string(nonce_size, '0'),
                                                  .from_culvert = true},
      told_(std::move(told)) {
    add_lane(std::move(socket));
    for (culvert_error ignored{}; !given_.sends && std::ssize(lanes_) <= given_.extra_sockets;) {
        culvert::udp_socket extra({}, ignored);
        if (!extra) {
            break; // Fewer only lower the odds.
        }
        add_lane(std::move(extra));
    }
    given_.extra_sockets = static_cast<int>(lanes_.size()) - 1;
    given_.patience = given_.patience.count() > 0 ? given_.patience : usual_patience;
    shots_ = schedule_for(given_, own, plan.peer, std::random_device()());
    timer_.defer();
}

void puncher::add_lane(culvert::udp_socket socket) {
    auto& added = lanes_.emplace_back(lane{this, std::move(socket)});
    added.socket.watch(&added);
}

void puncher::fire() {
    const auto elapsed = std::chrono::floor<milliseconds>(culvert::clock::now() - began_);
    const auto limit = given_.delay + given_.patience;
    if (elapsed >= limit) {
        std::exchange(told_.on_done, nullptr)({}, "no probe got through");
        return;
    }
    for (; fired_ < shots_.size() && shots_[fired_].at <= elapsed; ++fired_) {
        const auto sealed = cipher_.seal(probe_);
        std::ignore = lanes_[shots_[fired_].socket].socket.send(
            {.payload = culvert::text(sealed),
             .peer = shots_[fired_].to,
             .hop_limit = static_cast<std::uint8_t>(given_.ttl)});
    }
    const bool is_through = fired_ == shots_.size();
    timer_.start((is_through ? limit : std::min(shots_[fired_].at, limit)) - elapsed);
    if (is_through && !given_.sends && told_.on_open) {
        std::exchange(told_.on_open, nullptr)();
    }
}

/// Behind one NAT with the peer, a receiver may guess its own port, and hear its own opener.
bool puncher::is_awaited(const nat_hole_sid& probe) const {
    return probe.sid == probe_.sid && probe.response == given_.sends &&
           (given_.sends || probe.transaction_id != probe_.transaction_id);
}

void puncher::lane::on_datagrams(std::span<const culvert::datagram> batch) {
    for (const auto& each : batch) {
        auto probe = whole->cipher_.open(culvert::view(each.payload));
        if (probe && whole->is_awaited(*probe)) {
            whole->settle_on(*this, each, std::move(*probe));
            return;
        }
    }
}

/// The new socket also fixes which of the machine's addresses is used. It is there before the
/// answer leaves, so that it gets all that follows.
void puncher::settle_on(lane& way, culvert::datagram arrived, nat_hole_sid probe) {
    const culvert::udp_options options{.host = culvert::ip_text(arrived.local),
                                       .port = way.socket.local().port,
                                       .peer = arrived.peer,
                                       .flags = CULVERT_UDP_CONNECTION,
                                       .receive_buffer = tunnel_socket_buffer,
                                       .send_buffer = tunnel_socket_buffer,
                                       .scope = arrived.scope};
    way.socket = {};
    culvert_error error{};
    hole made{{options, error}, arrived.peer, probe.from_culvert};
    if (made.socket && !given_.sends) {
        probe.response = true;
        probe.nonce = probe_.nonce;
        probe.from_culvert = true;
        const auto sealed = cipher_.seal(probe);
        std::ignore = made.socket.send({.payload = culvert::text(sealed)});
        made.socket.flush();
    }
    std::exchange(told_.on_done, nullptr)(std::move(made), error.message);
}

} // namespace xtcp
