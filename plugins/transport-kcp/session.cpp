#include "session.hpp"

namespace kcp {
namespace {

using culvert::clock;
using culvert::status;

constexpr duration login_patience = 10s;

/// For a finished stream whose peer lives, and reads nothing.
constexpr duration linger_patience = 2min;

} // namespace

session::session(std::uint32_t conversation, culvert::udp_socket socket,
                 const culvert::address& peer)
    : own_socket_(std::move(socket)), peer_(peer), connection_(conversation, *this, born_) {
    own_socket_.watch(this);
    end_of_turn_.defer();
}

session::session(std::uint32_t conversation, std::unique_ptr<culvert::steered_port> port,
                 const culvert::address& peer, std::shared_ptr<void> ticket)
    : port_(std::move(port)), peer_(peer), connection_(conversation, *this, born_),
      ticket_(std::move(ticket)) {
    port_->watch(this);
    end_of_turn_.defer();
}

void session::close(culvert_ending ending) noexcept {
    if (ending == CULVERT_RESET) {
        depart(true);
        return;
    }
    on_ready = nullptr;
    lingers_until_ = clock::now() + linger_patience;
    shutdown();
}

void session::depart(bool is_cut) noexcept {
    connection_.leave(is_cut, clock::now());
    delete this;
}

std::string_view session::failure() const noexcept {
    switch (connection_.state()) {
    case health::forgotten:
        return "the peer has closed the connection, or restarted";
    case health::reset:
        return "connection reset by peer";
    case health::silent:
        return "nothing has come from the peer for too long";
    default:
        return socket_failure_;
    }
}

std::size_t session::fact(culvert_fact which, std::span<char> into) noexcept {
    switch (which) {
    case CULVERT_FACT_FAILURE:
        return culvert::answer(into, failure());
    case CULVERT_FACT_PEER_ADDRESS:
        return culvert::answer_with(into, peer_);
    case CULVERT_FACT_LOCAL_ADDRESS:
        return culvert::answer_with(into, socket().local());
    default:
        return 0;
    }
}

status session::handshake() noexcept {
    if (connection_.state() != health::opening) {
        return 1;
    }
    return failure().empty() ? CULVERT_AGAIN : CULVERT_FAILED;
}

status session::peek(std::string_view& lent) noexcept {
    if (const auto& unread = connection_.incoming().bytes(); unread.size() > 0) {
        lent = unread.at(unread.begin());
        return culvert::status_of(lent.size());
    }
    if (connection_.incoming().has_ended() && connection_.state() != health::reset) {
        return CULVERT_END;
    }
    return failure().empty() ? CULVERT_AGAIN : CULVERT_FAILED;
}

status session::read(std::span<char> into) noexcept {
    const auto& unread = connection_.incoming().bytes();
    const auto count = std::min(into.size(), unread.size());
    if (count == 0) {
        std::string_view nothing;
        return peek(nothing);
    }
    unread.copy(unread.begin(), count, into.data());
    consume(count);
    return culvert::status_of(count);
}

void session::consume(std::size_t count) noexcept {
    auto& unread = connection_.incoming().bytes();
    unread.drop_before(unread.begin() + count);
    if (connection_.incoming().has_window_news()) {
        end_of_turn_.defer();
    }
}

status session::write(std::string_view data) noexcept {
    if (!failure().empty()) {
        return CULVERT_FAILED;
    }
    const auto taken = connection_.outgoing().write(data);
    if (taken == 0) {
        writer_waits_ = true;
        return CULVERT_AGAIN;
    }
    transmit(clock::now());
    if (!failure().empty()) {
        end_of_turn_.defer();
    }
    return culvert::status_of(taken);
}

void session::shutdown() noexcept {
    connection_.shutdown();
    end_of_turn_.defer();
}

void session::on_datagrams(std::span<const culvert::datagram> batch) noexcept {
    const auto now = clock::now();
    auto& incoming = connection_.incoming();
    const auto before = std::pair(incoming.awaited(), connection_.state());
    for (const auto& each : batch) {
        if (culvert::same_address(each.peer, peer_)) {
            connection_.receive(culvert::view(each.payload), now);
        }
    }
    end_of_turn_.defer();
    if (before != std::pair(incoming.awaited(), connection_.state())) {
        notify(CULVERT_READABLE);
    }
}

void session::on_socket_events(std::uint32_t events) noexcept {
    if ((events & CULVERT_UDP_REFUSED) != 0) {
        socket_failure_ = "connection refused";
    } else if ((events & CULVERT_UDP_STOPPING) != 0) {
        socket_failure_ = "the process is stopping";
    } else if ((events & CULVERT_UDP_UNREACHABLE) != 0 && connection_.state() == health::opening) {
        socket_failure_ = "no route to host"; // Later on, the route may come back.
    }
    work();
}

char* session::room_for(std::size_t size) {
    return socket().reserve(size).data();
}

void session::send(std::string_view datagram) {
    std::ignore = socket().send({.payload = culvert::text(datagram), .peer = peer_});
}

/// An alarm that is too early costs less than moving it for every datagram.
void session::transmit(instant now) noexcept {
    if (!socket_failure_.empty()) {
        return;
    }
    connection_.transmit(now);
    socket().flush();
    if (const auto due = connection_.deadline(); due < alarm_at_) {
        alarm_at_ = due;
        alarm_.start(std::max(std::chrono::ceil<std::chrono::microseconds>(due - now), 1us));
    }
}

void session::on_alarm() noexcept {
    alarm_at_ = never;
    work();
}

void session::work() noexcept {
    const auto now = clock::now();
    transmit(now);
    if (now > born_ + login_patience) {
        ticket_.reset();
    }
    if (lingers_until_ != never) {
        linger(now);
    } else if (!failure().empty()) {
        // A peer that is merely gone may have sent all that it meant to, and that is yet to be
        // read.
        const bool is_cut = connection_.state() > health::forgotten;
        if (!std::exchange(failure_told_, true)) {
            notify(CULVERT_READABLE | CULVERT_WRITABLE | (is_cut ? CULVERT_BROKEN : 0));
        }
    } else if (writer_waits_ && connection_.outgoing().wants_more()) {
        writer_waits_ = false;
        notify(CULVERT_WRITABLE);
    }
}

void session::linger(instant now) noexcept {
    const auto& outgoing = connection_.outgoing();
    if (std::exchange(oldest_seen_, outgoing.oldest()) != outgoing.oldest()) {
        lingers_until_ = now + linger_patience;
    }
    if (outgoing.is_drained() || !failure().empty() || now > lingers_until_) {
        depart(!outgoing.is_drained());
    } else {
        consume(connection_.incoming().bytes().size());
    }
}

} // namespace kcp
