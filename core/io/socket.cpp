#include "io/socket.hpp"

#include "io/loop.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <atomic>

namespace culvert::io {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_linger = 2s;
constexpr int longest_keepalive_s = 32767; // The kernel's bound.
constexpr int keepalive_probe_interval_s = 15;

std::atomic<std::size_t> socket_count = 0;

void reset_on_close(int connection, bool reset) noexcept {
    set_option(connection, SOL_SOCKET, SO_LINGER,
               ::linger{.l_onoff = reset ? 1 : 0, .l_linger = 0});
}

} // namespace

descriptor open_tcp_socket(int family, const tcp_options& options) {
    descriptor made(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!made) {
        return made;
    }
    reset_on_close(made.get(), true);
    set_option(made.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    if (options.keepalive > 0s || options.unsent_limit > 0) {
        set_tcp_options(made, options);
    }
    return made;
}

void set_tcp_options(const descriptor& target, const tcp_options& options) {
    set_option(target.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, options.unsent_limit);
    set_option(target.get(), SOL_SOCKET, SO_KEEPALIVE, options.keepalive > 0s ? 1 : 0);
    if (options.keepalive > 0s) {
        const auto idle = std::min<std::int64_t>(options.keepalive.count(), longest_keepalive_s);
        set_option(target.get(), IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(idle));
        set_option(target.get(), IPPROTO_TCP, TCP_KEEPINTVL, keepalive_probe_interval_s);
    }
}

stream socket::adopt(descriptor connection, const address& peer, state initial) {
    return stream(new socket(std::move(connection), peer, initial));
}

std::size_t socket::count() noexcept {
    return socket_count;
}

socket::socket(descriptor connection, const address& peer, state initial)
    : connection_(std::move(connection)), peer_(peer), readable_(initial == state::connected),
      writable_(readable_) {
    ++socket_count;
    if (!loop::current().sockets().add(connection_.get(), bind<&socket::on_events>(this))) {
        error_ = errno;
    }
}

socket::~socket() {
    if (connection_) {
        loop::current().sockets().forget(connection_.get());
    }
    --socket_count;
}

descriptor socket::detach() noexcept {
    if (error_ != 0 || output_ended_) {
        return {};
    }
    loop::current().sockets().remove(connection_.get());
    return std::move(connection_);
}

template <class Call>
status socket::receive(Call call) noexcept {
    // What arrived before a reset can still be read, so an error alone does not stop us trying.
    const status result = readable_ ? call() : CULVERT_AGAIN;
    if (result > 0) {
        return result;
    }
    if (readable_ && result < 0 && errno != EAGAIN && error_ == 0) {
        error_ = errno;
    }
    // The kernel reports a reset once, and from then on what looks like a good end.
    if (error_ != 0) {
        return CULVERT_FAILED;
    }
    input_ended_ = readable_ = result == 0;
    return input_ended_ ? CULVERT_END : CULVERT_AGAIN;
}

template <class Call>
status socket::send(Call call) noexcept {
    if (error_ == 0 && writable_) {
        if (const status result = call(); result > 0) {
            return result;
        }
        error_ = errno == EAGAIN ? 0 : errno;
        writable_ = false;
    }
    return error_ == 0 ? CULVERT_AGAIN : CULVERT_FAILED;
}

status socket::handshake() const noexcept {
    if (error_ != 0) {
        return CULVERT_FAILED;
    }
    return writable_ ? 1 : CULVERT_AGAIN;
}

status socket::read(std::span<char> into) noexcept {
    const auto result =
        receive([&] { return ::recv(connection_.get(), into.data(), into.size(), 0); });
    if (result > 0 && count_of(result) < into.size() && short_read_drains_) {
        readable_ = false;
    }
    return result;
}

status socket::preview(std::span<char> into) noexcept {
    return receive([&] { return ::recv(connection_.get(), into.data(), into.size(), MSG_PEEK); });
}

status socket::write(std::string_view data) noexcept {
    const auto result =
        send([&] { return ::send(connection_.get(), data.data(), data.size(), MSG_NOSIGNAL); });
    writable_ = count_of(result) == data.size();
    if (!writable_ && !std::exchange(ever_blocked_, true)) {
        send_queue_ = send_queue::of(connection_.get(), bind<&socket::on_room>(this));
    }
    if (send_queue_) {
        send_queue_->on_write(!writable_ && error_ == 0);
    }
    return result;
}

std::size_t socket::splice_to(int pipe, std::size_t most) noexcept {
    if (!readable_) {
        return 0;
    }
    const auto result =
        ::splice(connection_.get(), nullptr, pipe, nullptr, most, SPLICE_F_NONBLOCK);
    if (result < 0 && errno == EAGAIN) {
        readable_ = !short_read_drains_;
    } else if (result < 0 && error_ == 0) {
        error_ = errno;
    }
    return count_of(result);
}

status socket::splice_from(int pipe, std::size_t count) noexcept {
    return send([&] {
        return ::splice(pipe, nullptr, connection_.get(), nullptr, count, SPLICE_F_NONBLOCK);
    });
}

void socket::shutdown() noexcept {
    if (!std::exchange(output_ended_, true)) {
        ::shutdown(connection_.get(), SHUT_WR);
    }
}

void socket::close(culvert_ending ending) noexcept {
    if (ending == CULVERT_FINISH && error_ == 0) {
        reset_on_close(connection_.get(), false);
        if (!input_ended_) {
            // Closing with input unread is a reset too, and could destroy the end of our output.
            shutdown();
            lingering_ = std::make_unique<timer>(bind<&socket::leave>(this));
            lingering_->start(longest_linger);
            linger();
            return;
        }
    }
    leave();
}

void socket::linger() noexcept {
    const auto discard = [&] {
        return ::recv(connection_.get(), nullptr, std::numeric_limits<int>::max(), MSG_TRUNC);
    };
    auto result = receive(discard);
    if (result > 0) {
        result = receive(discard);
    }
    if (result == CULVERT_END || result == CULVERT_FAILED) {
        leave();
    }
}

std::size_t socket::fact(culvert_fact which, std::span<char> into) const noexcept {
    switch (which) {
    case CULVERT_FACT_FAILURE:
        return error_ == 0 ? 0 : answer(into, error_text(error_));
    case CULVERT_FACT_PEER_ADDRESS:
        return answer_with(into, peer_);
    case CULVERT_FACT_LOCAL_ADDRESS: {
        socket_address local;
        ::getsockname(connection_.get(), local.data(), &local.size());
        return answer_with(into, local.portable());
    }
    default:
        return 0;
    }
}

void socket::on_room() noexcept {
    on_events(EPOLLOUT);
}

void socket::on_events(std::uint32_t events) noexcept {
    std::uint32_t ready = 0;
    if ((events & (EPOLLRDHUP | EPOLLHUP | EPOLLPRI | EPOLLERR)) != 0) {
        short_read_drains_ = false;
    }
    if ((events & (EPOLLIN | EPOLLERR)) != 0) {
        readable_ = true;
        ready |= CULVERT_READABLE;
    }
    if ((events & EPOLLOUT) != 0 && !std::exchange(writable_, true)) {
        ready |= CULVERT_WRITABLE;
    }
    if ((events & EPOLLERR) != 0 && error_ == 0) {
        socklen_t size = sizeof error_;
        ::getsockopt(connection_.get(), SOL_SOCKET, SO_ERROR, &error_, &size);
        error_ = error_ != 0 ? error_ : ECONNABORTED;
    }
    if (error_ != 0) {
        ready |= CULVERT_BROKEN;
    }
    if (lingering_) {
        linger();
    } else if (ready != 0) {
        notify(ready);
    }
}

} // namespace culvert::io
