#include "io/send_queue.hpp"

#include "io/system.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

namespace culvert::io {
namespace {

/// What waits unsent should leave within this time.
constexpr std::chrono::microseconds unsent_time{10'000};
constexpr std::uint64_t least_unsent = 16 << 10;

/// With less than this in flight, the send buffer is not what holds a transfer back.
constexpr std::uint64_t long_flight = 1 << 20;

constexpr std::chrono::milliseconds short_pause{3};
constexpr std::chrono::milliseconds long_pause{100};

} // namespace

std::unique_ptr<send_queue> send_queue::of(int connection, callback<> on_room) {
    std::uint32_t limit = 0;
    socklen_t size = sizeof limit;
    ::getsockopt(connection, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &limit, &size);
    return limit > 0 ? std::make_unique<send_queue>(connection, limit, on_room) : nullptr;
}

void send_queue::on_write(bool blocked) {
    blocked_ = blocked;
    if (blocked && !next_look_.running()) {
        next_look_.start(short_pause);
    }
}

void send_queue::look() {
    tcp_info state{};
    socklen_t size = sizeof state;
    ::getsockopt(connection_, IPPROTO_TCP, TCP_INFO, &state, &size);
    const std::uint64_t segment = state.tcpi_snd_mss;
    const auto sent_in_time = state.tcpi_snd_cwnd * segment *
                              static_cast<std::uint64_t>(unsent_time.count()) /
                              std::max(state.tcpi_rtt, 1U);
    const auto limit = std::min<std::uint64_t>(std::max(sent_in_time, least_unsent), most_unsent_);
    set_option(connection_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<std::uint32_t>(limit));
    if (!blocked_) {
        return;
    }
    const bool is_long = state.tcpi_unacked * segment >= long_flight;
    next_look_.start(is_long ? short_pause : long_pause);
    std::uint32_t unsent = 0;
    if (is_long && ::ioctl(connection_, SIOCOUTQNSD, &unsent) == 0 && unsent < limit) {
        const auto on_room = on_room_;
        on_room();
    }
}

} // namespace culvert::io
