#include "stun_front.hpp"

#include "stun.hpp"

#include <culvert/log.hpp>

namespace xtcp {
namespace {

constexpr std::uint16_t most_answers_a_second = 100;

/// A /24 and a /56.
constexpr std::size_t v4_network_bytes = culvert::v4_prefix.size() + 3;
constexpr std::size_t v6_network_bytes = 7;

} // namespace

stun_front::stun_front(culvert::value config) {
    const auto host = config["bindAddr"].text();
    auto number = config["natHoleStunPort"].integer<std::uint16_t>();
    auto other = static_cast<std::uint16_t>(number + 1);
    for (auto& each : ports_) {
        each = {this, culvert::udp_socket({.host = host, .port = number}), other};
        each.socket.watch(&each);
        std::swap(number, other);
    }
    culvert::write_log(CULVERT_INFO, "stun listen on " + culvert::host_and_port(host, number) +
                                         " and " + std::to_string(other));
}

void stun_front::port::on_datagrams(std::span<const culvert::datagram> batch) {
    for (auto each : batch) {
        const auto answer = stun::answer(culvert::view(each.payload), each.peer, each.local, other);
        if (!answer.empty() && whole->may_answer(each.peer)) {
            each.payload = culvert::text(answer);
            std::ignore = socket.send(each);
        }
    }
}

bool stun_front::may_answer(const address& peer) {
    if (const auto now = culvert::clock::now(); now >= second_ends_) {
        second_ends_ = now + std::chrono::seconds(1);
        answered_.fill(0);
    }
    const std::string_view network(reinterpret_cast<const char*>(peer.ip),
                                   culvert::is_v4(peer) ? v4_network_bytes : v6_network_bytes);
    auto& count = answered_.at(std::hash<std::string_view>()(network) % answered_.size());
    if (count >= most_answers_a_second) {
        return false;
    }
    ++count;
    return true;
}

} // namespace xtcp
