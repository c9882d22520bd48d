#include "socket.hpp"

#include "checked.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <limits>

namespace culvert::load {
namespace {

// One buffer for all sockets stays in the CPU's cache.
alignas(4096) std::array<std::byte, chunk_size> receive_buffer;

int open_socket() {
    return checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
}

sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void enable(int fd, int level, int option) {
    const int on = 1;
    checked(setsockopt(fd, level, option, &on, sizeof on), "setsockopt");
}

std::size_t transferred(ssize_t result, const char* call) {
    if (result < 0 && errno == EAGAIN) {
        return 0;
    }
    if (result < 0 && (errno == ECONNRESET || errno == EPIPE)) {
        throw connection_lost("a connection was reset");
    }
    return static_cast<std::size_t>(checked(result, call));
}

} // namespace

int listen_on(std::uint16_t port) {
    const int fd = open_socket();
    enable(fd, SOL_SOCKET, SO_REUSEADDR);
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    const sockaddr_in address = loopback(port);
    checked(bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
    checked(listen(fd, std::numeric_limits<int>::max()), "listen");
    return fd;
}

int connect_to(std::uint16_t port) {
    const int fd = open_socket();
    const sockaddr_in address = loopback(port);
    const int result = connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    if (result < 0 && errno != EINPROGRESS) {
        checked(result, "connect");
    }
    return fd;
}

tcp_socket::~tcp_socket() {
    close(fd_);
}

void tcp_socket::wait_for(std::uint32_t events) {
    if (events_ == 0) {
        loop_.add(fd_, events, owner_);
    } else if (events != events_) {
        loop_.modify(fd_, events, owner_);
    }
    events_ = events;
}

void tcp_socket::disable_nagle() const {
    enable(fd_, IPPROTO_TCP, TCP_NODELAY);
}

std::optional<int> tcp_socket::accept() const {
    const int fd = accept4(fd_, nullptr, nullptr, SOCK_NONBLOCK);
    if (fd < 0 && errno == EAGAIN) {
        return std::nullopt;
    }
    return checked(fd, "accept");
}

std::size_t tcp_socket::send(bytes data) const {
    return transferred(::send(fd_, data.data(), data.size(), MSG_NOSIGNAL), "send");
}

std::optional<bytes> tcp_socket::receive() const {
    const ssize_t result = recv(fd_, receive_buffer.data(), receive_buffer.size(), 0);
    if (result == 0) {
        return std::nullopt;
    }
    return bytes(receive_buffer).first(transferred(result, "recv"));
}

} // namespace culvert::load
