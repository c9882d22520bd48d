#include "console.hpp"

#include "checked.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>

namespace culvert::load {

void announce(std::string_view line) {
    std::cout << line << '\n' << std::flush;
}

console::console(event_loop& loop, role& subject) : loop_(loop), subject_(subject) {
    loop.add(STDIN_FILENO, EPOLLIN, *this);
}

void console::on_ready(std::uint32_t) {
    char command = 0;
    if (checked(read(STDIN_FILENO, &command, 1), "read") == 0) {
        loop_.stop();
    } else if (command == 'w') {
        report_work();
    } else if (command == 'f') {
        subject_.finish();
    }
}

void console::report_work() const {
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    announce(std::to_string(subject_.work()) + ' ' + std::to_string(now.count()));
}

} // namespace culvert::load
