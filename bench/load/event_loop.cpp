#include "event_loop.hpp"

#include "checked.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <span>

namespace culvert::load {

event_loop::event_loop() : epoll_fd_(checked(epoll_create1(0), "epoll_create1")) {}

event_loop::~event_loop() {
    close(epoll_fd_);
}

void event_loop::add(int fd, std::uint32_t events, watcher& target) {
    control(EPOLL_CTL_ADD, fd, events, target);
}

void event_loop::modify(int fd, std::uint32_t events, watcher& target) {
    control(EPOLL_CTL_MOD, fd, events, target);
}

void event_loop::control(int operation, int fd, std::uint32_t events, watcher& target) const {
    epoll_event event{.events = events, .data = {.ptr = &target}};
    checked(epoll_ctl(epoll_fd_, operation, fd, &event), "epoll_ctl");
}

void event_loop::run() const {
    constexpr int batch_size = 256;
    std::array<epoll_event, batch_size> batch;
    while (running_) {
        const int count = epoll_wait(epoll_fd_, batch.data(), batch_size, -1);
        if (count < 0 && errno == EINTR) {
            continue;
        }
        checked(count, "epoll_wait");
        for (const epoll_event& event : std::span(batch).first(static_cast<std::size_t>(count))) {
            static_cast<watcher*>(event.data.ptr)->on_ready(event.events);
        }
    }
}

} // namespace culvert::load
