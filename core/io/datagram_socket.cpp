#include "io/datagram_socket.hpp"

#include "io/datagram_inbox.hpp"
#include "io/loop.hpp"

#include <sys/epoll.h>

namespace culvert::io {
namespace {

std::atomic<std::size_t> datagram_connections = 0;

} // namespace

std::size_t datagram_socket::connections() noexcept {
    return datagram_connections;
}

datagram_socket::datagram_socket(const udp_options& options)
    : port_(open_datagram_port(options)),
      is_connection_((options.flags & CULVERT_UDP_CONNECTION) != 0) {
    // Not for output until it is blocked: each datagram that leaves would be an event.
    if (!loop::current().sockets().add(port_.socket.get(),
                                       bind<&datagram_socket::on_kernel_events>(this), false)) {
        throw failure("watch a UDP socket: " + error_text());
    }
    datagram_connections += is_connection_ ? 1 : 0;
}

datagram_socket::~datagram_socket() {
    outbox_.flush(port_, troubles_);
    loop::current().sockets().remove(port_.socket.get());
    retire_datagram_port(std::move(port_));
    datagram_connections -= is_connection_ ? 1 : 0;
}

void datagram_socket::watch(batch_handler on_datagrams, event_handler on_events) {
    on_datagrams_ = on_datagrams;
    on_events_ = on_events;
    if (readable_) {
        reader_.defer();
    }
}

culvert_status datagram_socket::send(const datagram& outgoing) {
    if (!make_room()) {
        return CULVERT_AGAIN;
    }
    outbox_.add(outgoing);
    end_of_turn_.defer();
    return 1;
}

char* datagram_socket::reserve(std::size_t size) {
    return make_room() ? outbox_.reserve(std::max<std::size_t>(size, 1)) : nullptr;
}

void datagram_socket::flush() {
    transmit();
    if (troubles_.events != 0) {
        end_of_turn_.defer();
    } else {
        end_of_turn_.cancel();
    }
}

bool datagram_socket::make_room() {
    if (outbox_.full()) {
        flush();
    }
    turned_away_ = turned_away_ || outbox_.full();
    return !outbox_.full();
}

void datagram_socket::transmit() {
    if (blocked_) {
        return;
    }
    outbox_.flush(port_, troubles_);
    if (!outbox_.empty()) {
        watch_for_room(true);
    }
    if (!outbox_.full() && std::exchange(turned_away_, false)) {
        troubles_.events |= CULVERT_UDP_WRITABLE;
    }
}

void datagram_socket::watch_for_room(bool blocked) {
    auto& sockets = loop::current().sockets();
    sockets.remove(port_.socket.get());
    // This takes the place that was just freed in the set.
    std::ignore =
        sockets.add(port_.socket.get(), bind<&datagram_socket::on_kernel_events>(this), blocked);
    blocked_ = blocked;
}

void datagram_socket::on_kernel_events(std::uint32_t events) {
    // UDP never hangs up, so this is the loop winding down.
    if ((events & EPOLLHUP) != 0 && is_connection_ && !std::exchange(stopping_, true)) {
        troubles_.events |= CULVERT_UDP_STOPPING;
        end_of_turn_.defer();
    }
    if ((events & EPOLLOUT) != 0 && blocked_) {
        watch_for_room(false);
        end_of_turn_.defer();
    }
    if ((events & (EPOLLIN | EPOLLERR)) != 0) {
        readable_ = true;
        receive();
    }
}

void datagram_socket::receive() {
    if (on_datagrams_.function == nullptr) {
        return;
    }
    const auto dropped_before = port_.dropped;
    const auto [batch, error, drained] = receive_datagrams(port_);
    readable_ = !drained;
    if (readable_) {
        reader_.defer();
    }
    if (error != 0) {
        troubles_.note_error(error);
    }
    if (port_.dropped != dropped_before) {
        troubles_.note_losses(port_.dropped - dropped_before);
    }
    if (troubles_.events != 0) {
        end_of_turn_.defer();
    }
    if (!batch.empty()) {
        on_datagrams_(batch.data(), batch.size());
    }
}

void datagram_socket::on_end_of_turn() {
    transmit();
    const auto events = std::exchange(troubles_.events, 0);
    if (events != 0 && on_events_.function != nullptr) {
        on_events_(events);
    }
}

} // namespace culvert::io
