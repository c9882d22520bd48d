// A non-blocking loopback TCP socket that reports to one watcher.
#pragma once

#include "event_loop.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>

namespace culvert::load {

using bytes = std::span<const std::byte>;

/// The most that one call sends or receives.
inline constexpr std::size_t chunk_size = 256 << 10;

/// The other side closed or reset the connection.
struct connection_lost : std::runtime_error {
    using runtime_error::runtime_error;
};

/// Returns a listening descriptor. The connections that it accepts have Nagle's algorithm off.
int listen_on(std::uint16_t port);

/// Returns a descriptor whose connection may still be under way; sending waits for it.
int connect_to(std::uint16_t port);

class tcp_socket {
public:
    /// Takes ownership of `fd`.
    tcp_socket(event_loop& loop, int fd, watcher& owner) : loop_(loop), owner_(owner), fd_(fd) {}
    tcp_socket(const tcp_socket&) = delete;
    tcp_socket& operator=(const tcp_socket&) = delete;
    ~tcp_socket();

    /// Costs a system call only when `events` differs from the last time.
    void wait_for(std::uint32_t events);

    void disable_nagle() const;

    /// Returns nothing when nobody is waiting.
    std::optional<int> accept() const;

    /// Returns how much the kernel took. Throws `connection_lost`.
    std::size_t send(bytes data) const;

    /// Returns what has arrived, valid until any socket's next `receive`, or nothing at the end of
    /// the stream. Throws `connection_lost` on a reset.
    std::optional<bytes> receive() const;

private:
    event_loop& loop_;
    watcher& owner_;
    int fd_;
    std::uint32_t events_ = 0;
};

} // namespace culvert::load
