// Two connections on a simulated link, in simulated time. Each run with one seed is the same.
#pragma once

#include "connection.hpp"
#include "support/bytes.hpp"

#include <random>

namespace kcp::test {

struct link_traits {
    duration round_trip = 20ms;
    double megabits = 100;
    duration queue = 20ms; ///< What would wait longer is dropped.
    double loss = 0;
    double duplication = 0;
    duration jitter{}; ///< Reorders.
    unsigned seed = 1;
    std::int64_t first_number = 0;
};

/// A connection with its user, and the way from it to the other end.
class simulated_end final : outlet {
public:
    simulated_end(const link_traits& given, unsigned seed, const instant& now)
        : link(given), line(7, *this, now, given.first_number), now_(&now), dice_(seed) {}

    link_traits link;
    connection line;
    std::string to_send;
    std::size_t written = 0;
    std::string received;
    bool reads = true;

    std::size_t datagrams = 0;
    std::size_t parity_datagrams = 0;
    std::size_t bytes_on_link = 0;
    std::size_t overflows = 0;
    duration last_wait{}; ///< In the link's queue.
    std::multimap<instant, std::string> on_the_way;

    void take_turn(simulated_end& other) {
        auto& arriving = other.on_the_way;
        for (; !arriving.empty() && arriving.begin()->first <= *now_;
             arriving.erase(arriving.begin())) {
            line.receive(arriving.begin()->second, *now_);
        }
        for (auto& unread = line.incoming().bytes(); reads && unread.size() > 0;) {
            const auto piece = unread.at(unread.begin());
            received += piece;
            unread.drop_before(unread.begin() + piece.size());
        }
        line.transmit(*now_);
        while (written < to_send.size() && line.outgoing().wants_more()) {
            written += line.outgoing().write(std::string_view(to_send).substr(written));
            line.transmit(*now_);
        }
    }

    /// As the host's timers do, it wakes up to a millisecond late.
    [[nodiscard]] instant next_event() const {
        const auto due = line.deadline();
        const auto wake = due == never ? never : std::max(due, *now_ + 1ms);
        return on_the_way.empty() ? wake : std::min(wake, on_the_way.begin()->first);
    }

private:
    char* room_for(std::size_t /*size*/) override { return room_.data(); }

    void send(std::string_view datagram) override {
        constexpr std::size_t ip_and_udp = 28;
        ++datagrams;
        parity_datagrams += segments_in(datagram).empty() ? 1U : 0U;
        bytes_on_link += datagram.size() + ip_and_udp;
        free_at_ = std::max(free_at_, *now_);
        last_wait = free_at_ - *now_;
        if (last_wait > link.queue) {
            ++overflows;
            return;
        }
        const auto bits = static_cast<double>(8 * (datagram.size() + ip_and_udp));
        free_at_ += duration_cast<duration>(1us * bits / link.megabits);
        for (int copies = chance() < link.duplication ? 2 : 1; copies > 0; --copies) {
            const auto delay =
                (link.round_trip / 2) + duration_cast<duration>(link.jitter * chance());
            if (chance() >= link.loss) {
                on_the_way.emplace(free_at_ + delay, datagram);
            }
        }
    }

    double chance() { return static_cast<double>(dice_()) / 0x1p32; }

    const instant* now_;
    std::mt19937 dice_;
    instant free_at_;
    std::array<char, largest_packet> room_{};
};

struct simulation {
    explicit simulation(const link_traits& link)
        : near(link, 2 * link.seed, now), far(link, (2 * link.seed) + 1, now) {}

    /// The time that it took, which is more than `limit` if it never came true.
    template <class Condition>
    duration run_until(Condition is_done, duration limit = 10min) {
        const auto began = now;
        while (now <= began + limit) {
            near.take_turn(far);
            far.take_turn(near);
            if (is_done()) {
                break;
            }
            now = std::min({near.next_event(), far.next_event(), began + limit + 1ns});
        }
        return now - began;
    }

    void run_for(duration span) {
        run_until([] { return false; }, span);
    }

    /// From near to far.
    duration transfer(std::size_t size) {
        near.to_send.append(size, 'x');
        return run_until([&] { return far.received.size() == near.to_send.size(); });
    }

    /// What arrives at the far end in that time, while the near one sends all that it can.
    double megabits_in(duration span) {
        const auto seconds = std::chrono::duration<double>(span).count();
        const auto before = far.received.size();
        near.to_send.resize(near.written + (1U << 20U) +
                            static_cast<std::size_t>(seconds * near.link.megabits * 250'000));
        run_for(span);
        return static_cast<double>(far.received.size() - before) * 8 / seconds / 1e6;
    }

    instant now = instant() + (1ms * UINT32_MAX) - 1s; ///< The stamps are about to wrap.
    simulated_end near;
    simulated_end far;
};

} // namespace kcp::test
