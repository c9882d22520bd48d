#include "datagrams.hpp"

#include "checked.hpp"
#include "console.hpp"
#include "pattern.hpp"

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace culvert::load {
namespace {

constexpr std::size_t max_datagram = 65507;
constexpr std::size_t max_in_flight = 4;

/// A datagram is given up after one to two of these.
constexpr timespec patience{.tv_sec = 0, .tv_nsec = 100'000'000};

/// Owns a descriptor, and has its owner called when there is something to read.
class readable {
public:
    readable(event_loop& loop, int fd, watcher& owner) : fd_(fd) { loop.add(fd, EPOLLIN, owner); }
    readable(const readable&) = delete;
    readable& operator=(const readable&) = delete;
    ~readable() { close(fd_); }

    int fd() const { return fd_; }

private:
    int fd_;
};

/// `attach` is bind or connect.
int udp_socket(decltype(&connect) attach, std::uint16_t port) {
    const int fd = checked(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0), "socket");
    const int room = 4 << 20;
    checked(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof room), "setsockopt");
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    checked(attach(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address), "udp");
    return fd;
}

/// How many datagrams a call has moved. Those that found no room are lost, as on a real network.
std::size_t moved(int result, const char* call) {
    return result < 0 && errno == EAGAIN ? 0 : static_cast<std::size_t>(checked(result, call));
}

/// Room for the datagrams of one call, with their senders.
class batch {
public:
    static constexpr std::size_t capacity = 64;

    /// One for all sockets stays in the CPU's cache.
    static batch& shared() {
        static batch only;
        return only;
    }

    std::size_t receive(int fd, std::size_t most) {
        for (std::size_t i = 0; i < most; ++i) {
            parts_[i] = {.iov_base = room_[i].data(), .iov_len = max_datagram};
            headers_[i].msg_hdr = {.msg_name = &senders_[i],
                                   .msg_namelen = sizeof(sockaddr_in),
                                   .msg_iov = &parts_[i],
                                   .msg_iovlen = 1};
        }
        return moved(recvmmsg(fd, headers_.data(), static_cast<unsigned>(most), 0, nullptr),
                     "recvmmsg");
    }

    bytes operator[](std::size_t i) const { return bytes(room_[i]).first(headers_[i].msg_len); }

    void send_back(int fd, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
            parts_[i].iov_len = headers_[i].msg_len;
        }
        moved(sendmmsg(fd, headers_.data(), static_cast<unsigned>(count), 0), "sendmmsg");
    }

private:
    std::array<mmsghdr, capacity> headers_{};
    std::array<iovec, capacity> parts_{};
    std::array<sockaddr_in, capacity> senders_{};
    std::array<std::array<std::byte, max_datagram>, capacity> room_{};
};

class datagram_echo final : public role, private watcher {
public:
    datagram_echo(event_loop& loop, std::uint16_t port)
        : socket_(loop, udp_socket(bind, port), *this) {
        announce("ready");
    }

    std::uint64_t work() const override { return echoed_; }
    void finish() override { announce("finished"); }

private:
    void on_ready(std::uint32_t) override {
        const std::size_t count = batch::shared().receive(socket_.fd(), batch::capacity);
        batch::shared().send_back(socket_.fd(), count);
        echoed_ += count;
    }

    readable socket_;
    std::uint64_t echoed_ = 0;
};

/// A datagram is its serial number, then the pattern from a place that is the user's own.
class datagram_caller final : public watcher {
public:
    explicit datagram_caller(crowd& group)
        : group_(group), socket_(group.loop(), udp_socket(connect, group.settings().port), *this),
          ticker_(*this) {
        const std::size_t size = group.settings().message_size;
        if (size <= sizeof(serial) || size > max_datagram) {
            throw std::invalid_argument("a datagram must have from 9 to 65507 bytes");
        }
        body_ = pattern_at(group.size(), size - sizeof(serial));
        top_up();
    }

private:
    using serial = std::uint64_t;

    class ticker final : public watcher {
    public:
        explicit ticker(datagram_caller& owner)
            : owner_(owner), timer_(owner.group_.loop(),
                                    checked(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd"), *this) {
            const itimerspec times{.it_interval = patience, .it_value = patience};
            checked(timerfd_settime(timer_.fd(), 0, &times, nullptr), "timerfd_settime");
        }

    private:
        void on_ready(std::uint32_t) override {
            std::uint64_t ticks = 0;
            checked(read(timer_.fd(), &ticks, sizeof ticks), "read");
            owner_.replace_lost();
        }

        datagram_caller& owner_;
        readable timer_;
    };

    void on_ready(std::uint32_t) override {
        const std::size_t count = batch::shared().receive(socket_.fd(), max_in_flight);
        std::size_t echoes = 0;
        for (std::size_t i = 0; i < count; ++i) {
            echoes += std::erase(in_flight_, serial_of(batch::shared()[i]));
        }
        if (echoes == 0 || done_) {
            return;
        }
        group_.add_work(echoes);
        if (!std::exchange(got_through_, true)) {
            group_.user_got_through();
        }
        if (group_.finishing()) {
            done_ = true;
            group_.user_done();
        }
        top_up();
    }

    serial serial_of(bytes echo) const {
        serial number = 0;
        if (echo.size() != sizeof number + body_.size() ||
            std::memcmp(&echo[sizeof number], body_.data(), body_.size()) != 0) {
            throw std::runtime_error("a datagram came back changed, or to the wrong user");
        }
        std::memcpy(&number, echo.data(), sizeof number);
        return number;
    }

    void replace_lost() {
        std::erase_if(in_flight_, [&](serial number) { return number < next_at_last_tick_; });
        next_at_last_tick_ = next_;
        top_up();
    }

    void top_up() {
        std::array<std::array<iovec, 2>, max_in_flight> parts{};
        std::array<mmsghdr, max_in_flight> headers{};
        in_flight_.reserve(max_in_flight); // `parts` points into it.
        unsigned count = 0;
        for (; !done_ && in_flight_.size() < max_in_flight; ++count) {
            parts[count] = {iovec{&in_flight_.emplace_back(next_++), sizeof(serial)},
                            iovec{const_cast<std::byte*>(body_.data()), body_.size()}};
            headers[count].msg_hdr = {.msg_iov = parts[count].data(), .msg_iovlen = 2};
        }
        moved(sendmmsg(socket_.fd(), headers.data(), count, 0), "sendmmsg");
    }

    crowd& group_;
    readable socket_;
    ticker ticker_;
    bytes body_;
    std::vector<serial> in_flight_;
    serial next_ = 0;
    serial next_at_last_tick_ = 0;
    bool got_through_ = false;
    bool done_ = false;
};

} // namespace

std::unique_ptr<role> make_datagram_echo(event_loop& loop, std::uint16_t port) {
    return std::make_unique<datagram_echo>(loop, port);
}

std::unique_ptr<watcher> make_datagram_caller(crowd& group) {
    return std::make_unique<datagram_caller>(group);
}

} // namespace culvert::load
