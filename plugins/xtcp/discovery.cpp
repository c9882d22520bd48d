#include "discovery.hpp"

#include "secrets.hpp"
#include "stun.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <cstring>

namespace xtcp {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view frp_stun_server = "stun.easyvoip.com:3478";

constexpr auto lookup_patience = 5s;
constexpr auto repeat_interval = 250ms;
constexpr int most_repeats = 8;

constexpr std::ptrdiff_t most_own_v4 = 10;
constexpr std::ptrdiff_t most_own_v6 = 4;

/// Nothing for an address that no other machine could use.
std::optional<address> address_of(const ifaddrs& entry, std::uint16_t port) {
    if (entry.ifa_addr == nullptr || (entry.ifa_flags & IFF_UP) == 0) {
        return std::nullopt;
    }
    address found{.ip = {}, .port = port};
    bool is_link_local = true;
    if (entry.ifa_addr->sa_family == AF_INET) {
        std::ranges::copy(culvert::v4_prefix, std::begin(found.ip));
        std::memcpy(&found.ip[12], &reinterpret_cast<sockaddr_in*>(entry.ifa_addr)->sin_addr, 4);
        is_link_local = found.ip[12] == 169 && found.ip[13] == 254;
    } else if (entry.ifa_addr->sa_family == AF_INET6) {
        std::memcpy(found.ip, &reinterpret_cast<sockaddr_in6*>(entry.ifa_addr)->sin6_addr, 16);
        is_link_local = found.ip[0] == 0xfe && (found.ip[1] & 0xc0) == 0x80;
    }
    return is_link_local || culvert::is_loopback(found) ? std::nullopt : std::optional(found);
}

} // namespace

std::vector<host_port> stun_servers(culvert::value config, std::uint16_t servers_port) {
    std::vector<host_port> all;
    if (servers_port != 0) {
        all.push_back({config["serverAddr"].text(), servers_port});
    }
    if (const auto named = split_port(config["natHoleStunServer"].text())) {
        all.push_back(*named);
    }
    if (all.empty()) {
        all.push_back(*split_port(frp_stun_server));
    }
    return all;
}

std::vector<address> own_addresses(std::uint16_t port) {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) {
        return {};
    }
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> listed(first, ::freeifaddrs);
    std::vector<address> all;
    for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (const auto found = address_of(*entry, port)) {
            const bool v4 = culvert::is_v4(*found);
            if (std::ranges::count(all, v4, culvert::is_v4) < (v4 ? most_own_v4 : most_own_v6)) {
                all.push_back(*found);
            }
        }
    }
    return all;
}

discovery::discovery(culvert::udp_socket& socket, std::vector<host_port> servers, handler on_done)
    : socket_(&socket), servers_(std::move(servers)), on_done_(std::move(on_done)) {
    socket_->watch(this);
    look_up();
}

/// IPv4 by preference, since that is where the NAT is.
void discovery::look_up() {
    id_.clear();
    mapped_.clear();
    timer_.start(lookup_patience);
    lookup_ = culvert::resolve_name(servers_.front().host, servers_.front().port,
                                    [this](auto found, std::string_view reason) {
                                        const auto v4 = std::ranges::find_if(found, culvert::is_v4);
                                        if (found.empty()) {
                                            give_up_on_server(reason);
                                        } else {
                                            ask(v4 != found.end() ? *v4 : found.front());
                                        }
                                    });
}

void discovery::ask(const address& server) {
    asked_ = server;
    id_ = random_bytes(stun::id_size);
    repeats_ = 0;
    repeat();
}

void discovery::repeat() {
    if (id_.empty()) {
        give_up_on_server("the lookup of its name timed out");
    } else if (++repeats_ > most_repeats) {
        give_up_on_server("no answer from " + culvert::to_text(asked_));
    } else {
        const auto request = stun::request(id_);
        std::ignore = socket_->send({.payload = culvert::text(request), .peer = asked_});
        timer_.start(repeat_interval);
    }
}

void discovery::on_datagrams(std::span<const culvert::datagram> batch) {
    for (const auto& each : batch) {
        const auto reply = same_address(each.peer, asked_)
                               ? stun::read_reply(culvert::view(each.payload), id_, asked_)
                               : std::nullopt;
        if (!reply) {
            continue;
        }
        mapped_.push_back(reply->mapped);
        if (mapped_.size() > 1) {
            finish();
        } else if (reply->other) {
            ask(*reply->other);
        } else {
            give_up_on_server("it names no second address (RFC 5780)");
        }
        return;
    }
}

void discovery::give_up_on_server(std::string_view reason) {
    const auto& [host, port] = servers_.front();
    reasons_.append(reasons_.empty() ? "" : "; ")
        .append("STUN server " + culvert::host_and_port(host, port) + ": ")
        .append(reason);
    servers_.erase(servers_.begin());
    if (servers_.empty()) {
        mapped_.clear();
        finish();
    } else {
        look_up();
    }
}

void discovery::finish() {
    socket_->pause();
    lookup_.reset();
    timer_ = culvert::timer({});
    std::exchange(on_done_, nullptr)(std::move(mapped_), std::move(reasons_));
}

} // namespace xtcp
