// A level-triggered epoll loop. Each watcher makes one attempt per turn, so connections take turns
// and no system call is spent on learning that a socket has run dry.
#pragma once

#include <cstdint>

namespace culvert::load {

class watcher {
public:
    watcher() = default;
    watcher(const watcher&) = delete;
    watcher& operator=(const watcher&) = delete;
    virtual ~watcher() = default;

    /// May destroy this watcher, but no other: they may have events waiting in the same turn.
    virtual void on_ready(std::uint32_t events) = 0;
};

class event_loop {
public:
    event_loop();
    event_loop(const event_loop&) = delete;
    event_loop& operator=(const event_loop&) = delete;
    ~event_loop();

    void add(int fd, std::uint32_t events, watcher& target);
    void modify(int fd, std::uint32_t events, watcher& target);

    void run() const;
    void stop() { running_ = false; }

private:
    void control(int operation, int fd, std::uint32_t events, watcher& target) const;

    int epoll_fd_;
    bool running_ = true;
};

} // namespace culvert::load
