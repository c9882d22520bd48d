#include "io/poller.hpp"

#include <culvert/base.hpp>

#include <sys/epoll.h>

#include <span>

namespace culvert::io {

poller::poller() : set_(::epoll_create1(EPOLL_CLOEXEC)) {
    if (!set_) {
        throw failure("epoll_create: " + error_text());
    }
}

bool poller::add(int watched, handler on_events, bool for_output) {
    const auto index = static_cast<std::size_t>(watched);
    watches_.resize(std::max(watches_.size(), index + 1));
    auto& added = watches_[index];
    constexpr std::uint32_t input = EPOLLIN | EPOLLRDHUP | EPOLLPRI | EPOLLET;
    epoll_event interest{
        .events = for_output ? input | EPOLLOUT : input,
        .data = {.u64 = std::uint64_t{++added.generation} << 32U | index},
    };
    if (::epoll_ctl(set_.get(), EPOLL_CTL_ADD, watched, &interest) != 0) {
        return false;
    }
    added.on_events = on_events;
    return true;
}

void poller::forget(int watched) noexcept {
    watches_[static_cast<std::size_t>(watched)].on_events = {};
}

void poller::remove(int watched) noexcept {
    ::epoll_ctl(set_.get(), EPOLL_CTL_DEL, watched, nullptr);
    forget(watched);
}

void poller::dispatch(std::chrono::milliseconds patience) noexcept {
    std::array<epoll_event, 256> batch; // NOLINT(*-member-init): the kernel fills it.
    const int count = ::epoll_wait(set_.get(), batch.data(), static_cast<int>(batch.size()),
                                   static_cast<int>(patience.count()));
    for (const auto& event : std::span(batch).first(static_cast<std::size_t>(std::max(count, 0)))) {
        const auto [on_events, generation] = watches_[static_cast<std::uint32_t>(event.data.u64)];
        if (on_events.function != nullptr && generation == event.data.u64 >> 32U) {
            on_events(event.events);
        }
    }
}

void poller::fail_all() noexcept {
    // NOLINTNEXTLINE(modernize-loop-convert): a handler may grow the table.
    for (std::size_t index = 0; index < watches_.size(); ++index) {
        if (const auto on_events = watches_[index].on_events; on_events.function != nullptr) {
            on_events(EPOLLERR | EPOLLHUP);
        }
    }
}

} // namespace culvert::io
