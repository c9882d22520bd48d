#include "io/datagram_port.hpp"

#include "io/timer.hpp"

#include <fmt/core.h>

#include <netinet/udp.h>

#include <map>
#include <mutex>

namespace culvert::io {
namespace {

/// Owns itself, until the end of the turn.
class retired_port : pinned {
public:
    explicit retired_port(datagram_port port) : port_(std::move(port)) {
        const std::scoped_lock guard(lock);
        place_ = all.emplace(port_.local.port, &port_);
        closer_.defer();
    }

    /// Has no socket unless one is kept for `wanted`. Closes those that would be in its way.
    static datagram_port take(const address& wanted) {
        const std::scoped_lock guard(lock);
        const auto [first, last] = all.equal_range(wanted.port);
        for (auto each = first; each != last; ++each) {
            if (auto& kept = *each->second; kept.socket && same_ip(kept.local, wanted)) {
                return std::move(kept);
            }
        }
        std::for_each(first, last, [](auto& each) { *each.second = {}; });
        return {};
    }

private:
    using by_number = std::multimap<std::uint16_t, datagram_port*>;

    void close() {
        const std::scoped_lock guard(lock);
        all.erase(place_);
        delete this;
    }

    static inline std::mutex lock;
    static inline by_number all;

    datagram_port port_;
    by_number::iterator place_;
    timer closer_{bind<&retired_port::close>(this)};
};

/// The numbers of the shared ports that one kind of socket has open in this process.
class port_shares {
public:
    [[nodiscard]] std::shared_ptr<void> take(std::uint16_t number) {
        const std::scoped_lock guard(lock_);
        auto share = shares_[number].lock();
        if (!share) {
            shares_[number] = share = std::make_shared<bool>();
        }
        return share;
    }

    [[nodiscard]] bool has(std::uint16_t number) {
        const std::scoped_lock guard(lock_);
        return !shares_[number].expired();
    }

private:
    std::mutex lock_;
    std::map<std::uint16_t, std::weak_ptr<void>> shares_;
};

port_shares listening_shares;
port_shares connected_shares;

bool is_shared(const udp_options& options) noexcept {
    return (options.flags & CULVERT_UDP_SHARED) != 0;
}

/// The kernel lets only sockets of one user share a port in this way.
void allow_sharing(const datagram_port& port, bool allowed) noexcept {
    set_option(port.socket.get(), SOL_SOCKET, SO_REUSEPORT, allowed ? 1 : 0);
}

void set_scope(socket_address& where, std::uint32_t scope) noexcept {
    if (where.family() == AF_INET6) {
        reinterpret_cast<sockaddr_in6*>(where.data())->sin6_scope_id = scope;
    }
}

bool is_unspecified(const address& where) noexcept {
    const auto ip = std::span(where.ip).subspan(is_v4(where) ? v4_prefix.size() : 0);
    return std::ranges::all_of(ip, [](auto byte) { return byte == 0; });
}

/// An IPv6 socket carries IPv4 too, and then goes by the options of that level.
void set_for_both(const datagram_port& port, std::pair<int, int> names, int value) noexcept {
    set_option(port.socket.get(), IPPROTO_IP, names.first, value);
    if (port.family == AF_INET6) {
        set_option(port.socket.get(), IPPROTO_IPV6, names.second, value);
    }
}

void apply_flags(const datagram_port& port, std::uint32_t flags) noexcept {
    static_assert(IP_PMTUDISC_PROBE == IPV6_PMTUDISC_PROBE &&
                  IP_PMTUDISC_WANT == IPV6_PMTUDISC_WANT);
    set_for_both(port, {IP_MTU_DISCOVER, IPV6_MTU_DISCOVER},
                 (flags & CULVERT_UDP_DONT_FRAGMENT) != 0 ? IP_PMTUDISC_PROBE : IP_PMTUDISC_WANT);
    set_for_both(port, {IP_RECVTOS, IPV6_RECVTCLASS}, (flags & CULVERT_UDP_ECN) != 0 ? 1 : 0);
}

void apply_buffer_sizes(int socket, const udp_options& options) noexcept {
    if (options.receive_buffer > 0) {
        set_option(socket, SOL_SOCKET, SO_RCVBUF, options.receive_buffer);
    }
    if (options.send_buffer > 0) {
        set_option(socket, SOL_SOCKET, SO_SNDBUF, options.send_buffer);
    }
}

/// Has no socket, and `errno` is set, on failure.
datagram_port new_datagram_port(std::optional<socket_address> where, const address& peer,
                                bool joins) {
    datagram_port made{.family = where.value_or(socket_address(peer)).family()};
    made.socket = descriptor(::socket(made.family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!made.socket) {
        return {};
    }
    set_option(made.socket.get(), IPPROTO_UDP, UDP_GRO, 1);
    set_option(made.socket.get(), SOL_SOCKET, SO_RXQ_OVFL, 1);
    if (!where) {
        return made;
    }
    set_option(made.socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    made.wildcard = peer.port == 0 && is_unspecified(where->portable());
    if (made.wildcard) {
        set_for_both(made, {IP_PKTINFO, IPV6_RECVPKTINFO}, 1);
    }
    if (joins) {
        allow_sharing(made, true);
    }
    if (::bind(made.socket.get(), where->data(), where->size()) != 0) {
        return {};
    }
    return made;
}

address bound_address(const datagram_port& port) noexcept {
    socket_address bound;
    ::getsockname(port.socket.get(), bound.data(), &bound.size());
    return bound.portable();
}

datagram_port open_connected(const udp_options& options) {
    std::optional<socket_address> where;
    if (!options.host.empty() || options.port != 0) {
        where = bind_address(options.host.empty() ? "0.0.0.0" : options.host, options.port);
        set_scope(*where, options.scope);
        if (!is_shared(options)) {
            std::ignore = retired_port::take(where->portable());
        }
    }
    auto port = new_datagram_port(where, options.peer, is_shared(options));
    socket_address target(options.peer);
    set_scope(target, options.scope);
    if (!port.socket || ::connect(port.socket.get(), target.data(), target.size()) != 0) {
        const auto reason = error_text();
        throw failure(fmt::format("dial {}: {}", to_text(options.peer), reason));
    }
    port.peer = options.peer;
    port.local = bound_address(port);
    // The kernel may pick the very port of a service on this machine that is down.
    if (same_address(port.local, port.peer)) {
        throw failure(fmt::format("dial {}: {}", to_text(port.peer), error_text(ECONNREFUSED)));
    }
    port.share = is_shared(options) ? connected_shares.take(port.local.port) : nullptr;
    return port;
}

datagram_port open_unconnected(const udp_options& options) {
    const auto host = options.host.empty() ? "0.0.0.0" : options.host;
    const auto where = bind_address(host, options.port);
    auto port = retired_port::take(where.portable());
    if (!port.socket) {
        // A listener binds alone, so that a second one fails, and only then allows sharing. But
        // the connections of an earlier listener may still be there.
        const bool joins = is_shared(options) && connected_shares.has(options.port) &&
                           !listening_shares.has(options.port);
        port = new_datagram_port(where, {}, joins);
    }
    if (!port.socket) {
        const auto reason = error_text();
        throw failure(fmt::format("listen on {}: {}", host_and_port(host, options.port), reason));
    }
    port.local = bound_address(port);
    allow_sharing(port, is_shared(options));
    port.share = is_shared(options) ? listening_shares.take(port.local.port) : nullptr;
    return port;
}

} // namespace

datagram_port open_datagram_port(const udp_options& options) {
    auto port = options.peer.port != 0 ? open_connected(options) : open_unconnected(options);
    // One that was taken over may have other flags.
    if (options.flags != 0 || !port.connected()) {
        apply_flags(port, options.flags);
    }
    apply_buffer_sizes(port.socket.get(), options);
    return port;
}

void retire_datagram_port(datagram_port port) {
    if (!port.connected()) {
        new retired_port(std::move(port));
    }
}

} // namespace culvert::io
