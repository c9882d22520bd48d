// One direction of an emulated link: a queue, a rate, a delay and random loss. It is handed the
// time.
#pragma once

#include <chrono>
#include <deque>
#include <random>
#include <span>
#include <vector>

namespace culvert::emulation {

using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

struct properties {
    double bits_per_second = 0;
    seconds delay{};
    seconds queue{}; ///< A packet that would wait longer than this for its turn is dropped.
    double loss = 0;
};

class lane {
public:
    lane(const properties& link, unsigned seed) : link_(link), random_(seed), lost_(link.loss) {}

    [[nodiscard]] bool empty() const noexcept { return under_way_.empty(); }

    /// `wire_size` is what the packet takes of the link's rate.
    void send(std::span<const char> packet, std::size_t wire_size, clock::time_point now) {
        if (free_at_ - now > link_.queue) {
            return;
        }
        const seconds sending(8.0 * static_cast<double>(wire_size) / link_.bits_per_second);
        free_at_ = std::max(free_at_, now) + std::chrono::round<clock::duration>(sending);
        if (!lost_(random_)) {
            under_way_.push_back({free_at_ + std::chrono::round<clock::duration>(link_.delay),
                                  {packet.begin(), packet.end()}});
        }
    }

    /// Calls `deliver` with each packet that has arrived by `now`.
    void receive(clock::time_point now, auto deliver) {
        for (; !empty() && under_way_.front().arrival <= now; under_way_.pop_front()) {
            deliver(under_way_.front().bytes);
        }
    }

private:
    struct travelling {
        clock::time_point arrival;
        std::vector<char> bytes;
    };

    properties link_;
    std::mt19937 random_;
    std::bernoulli_distribution lost_;
    clock::time_point free_at_;
    std::deque<travelling> under_way_;
};

} // namespace culvert::emulation
