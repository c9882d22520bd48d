// The parts of the QUIC transport that need no connection. The rest is tested end to end.

#include "datagram_queue.hpp"
#include "gate.hpp"
#include "receive_queue.hpp"
#include "send_queue.hpp"
#include "window.hpp"

#include <gtest/gtest.h>

#include <random>

namespace culvert::quic {
namespace {

using namespace std::chrono_literals;

char byte_at(std::size_t offset) {
    return static_cast<char>(offset % 251);
}

bool follows_on(std::string_view bytes, std::size_t offset) {
    return std::ranges::all_of(bytes, [&](char each) { return each == byte_at(offset++); });
}

std::size_t up_to(std::mt19937& dice, std::size_t most) {
    return std::uniform_int_distribution<std::size_t>(0, most)(dice);
}

TEST(quic_send_queue, keeps_sent_bytes_in_place_until_they_are_acknowledged) {
    std::mt19937 dice(1); // NOLINT(cert-msc*): the same on every run.
    send_queue queue;
    std::vector<std::string_view> in_flight;
    std::size_t written = 0;
    std::size_t acknowledged = 0;
    for (int step = 0; step < 500; ++step) {
        const auto room = queue.reserve(1 + up_to(dice, 20000));
        const auto filled = room.first(step % 2 == 0 ? room.size() : up_to(dice, room.size()));
        std::ranges::generate(filled, [&] { return byte_at(written++); });
        queue.commit(filled.size());

        for (auto piece : queue.next()) {
            const auto whole = piece.size();
            piece = piece.substr(0, up_to(dice, 2 * whole));
            in_flight.push_back(piece);
            queue.on_sent(piece.size());
            if (piece.size() < whole) {
                break;
            }
        }
        std::size_t count = 0;
        for (; in_flight.size() > up_to(dice, 20); in_flight.erase(in_flight.begin())) {
            ASSERT_TRUE(follows_on(in_flight.front(), acknowledged + count));
            count += in_flight.front().size();
        }
        queue.on_acknowledged(count);
        acknowledged += count;
        ASSERT_EQ(queue.size(), written - acknowledged);
    }
    EXPECT_GT(acknowledged, written / 2);
}

TEST(quic_send_queue, lends_large_blocks_only_to_a_writer_that_fills_them) {
    send_queue queue;
    const auto write = [&](std::size_t most) {
        const auto room = queue.reserve(1 << 20).size();
        queue.commit(std::min(room, most));
        queue.on_sent(queue.unsent());
        queue.on_acknowledged(queue.size());
        return room;
    };
    EXPECT_EQ(write(SIZE_MAX), 2U << 10U);
    write(SIZE_MAX);
    EXPECT_EQ(write(SIZE_MAX), 128U << 10U);
    for (int count = 0; count < 8; ++count) {
        write(10);
    }
    EXPECT_EQ(write(10), 2U << 10U);
}

TEST(quic_receive_queue, gives_the_bytes_in_order_however_far_the_reader_lags) {
    std::mt19937 dice(2); // NOLINT(cert-msc*): the same on every run.
    receive_queue queue;
    std::size_t arrived = 0;
    std::size_t read = 0;
    for (int step = 0; step < 40 || queue.size() > 0; ++step) {
        for (auto packets = step < 40 ? up_to(dice, 300) : 0; packets > 0; --packets) {
            std::string packet(up_to(dice, 1400), '\0');
            std::ranges::generate(packet, [&] { return byte_at(arrived++); });
            queue.append(packet);
        }
        for (auto reads = up_to(dice, 6); reads > 0 && queue.size() > 0; --reads) {
            const auto taken = queue.front().substr(0, 1 + up_to(dice, 200000));
            ASSERT_TRUE(follows_on(taken, read));
            read += taken.size();
            queue.consume(taken.size());
        }
    }
    EXPECT_EQ(read, arrived);
}

/// A reader that takes up to `rate` bytes in each round trip, of what its window lets through.
struct window_reader {
    std::uint64_t read_rounds(int rounds, std::uint64_t rate, std::uint64_t& budget) {
        std::uint64_t taken = 0;
        for (; rounds > 0; --rounds) {
            now += 101ms;
            taken = std::min(rate, credit);
            credit += window.on_read(taken, now, 100ms, budget) - taken;
        }
        return taken;
    }

    receive_window window;
    std::uint64_t credit = initial_window;
    clock::time_point now;
};

TEST(quic_window, grows_to_a_long_link_within_a_few_round_trips_and_shrinks_after_it) {
    auto budget = growth_budget;
    window_reader reader;
    EXPECT_EQ(reader.read_rounds(5, 20 << 20, budget), 20U << 20U);
    reader.read_rounds(2000, 50 << 10, budget);
    EXPECT_EQ(reader.credit, initial_window);
    EXPECT_EQ(budget, growth_budget);
}

TEST(quic_window, of_all_streams_stay_within_the_budget_and_leave_some_for_the_next) {
    auto budget = growth_budget;
    std::uint64_t growth = 0;
    for (int count = 0; count < 8; ++count) {
        window_reader greedy;
        greedy.read_rounds(10, UINT32_MAX, budget);
        EXPECT_GT(greedy.credit, initial_window);
        growth += greedy.credit - initial_window;
    }
    EXPECT_EQ(growth + budget, growth_budget);
}

TEST(quic_datagram_queue, is_overloaded_by_age_or_by_size) {
    const auto now = clock::now();
    datagram_queue queue;
    queue.add(0x01020304, "one", now);
    EXPECT_EQ(queue.front(), "\1\2\3\4one");
    EXPECT_FALSE(queue.is_overloaded(now + 100ms));
    EXPECT_TRUE(queue.is_overloaded(now + 1s));
    queue.pop();
    EXPECT_TRUE(queue.empty());

    int count = 0;
    for (; !queue.is_overloaded(now); ++count) {
        queue.add(1, std::string(1024, 'x'), now);
    }
    EXPECT_NEAR(count, 1000, 24);
}

std::vector<gate::ticket> admit_all(gate& at, const std::string& ip, bool proved) {
    std::vector<gate::ticket> tickets;
    while (auto ticket = at.admit(*parse_ip(ip, 1), proved)) {
        tickets.push_back(std::move(ticket));
    }
    return tickets;
}

TEST(quic_gate, forged_senders_cannot_keep_out_one_that_proves_its_address) {
    const auto at = std::make_shared<gate>();
    auto forged = admit_all(*at, "192.0.2.1", false);
    EXPECT_EQ(forged.size(), gate::most_unproved);
    EXPECT_TRUE(at->admit(*parse_ip("192.0.2.1", 1), true));
    forged.pop_back();
    EXPECT_EQ(admit_all(*at, "192.0.2.2", false).size(), 1U);
}

TEST(quic_gate, one_network_gets_only_its_share) {
    const auto at = std::make_shared<gate>();
    const auto first = admit_all(*at, "2001:db8::1", true);
    EXPECT_EQ(first.size(), gate::most_per_source);
    EXPECT_TRUE(admit_all(*at, "2001:db8::2", true).empty());

    std::vector<std::vector<gate::ticket>> others;
    auto total = first.size();
    for (int host = 1; host < 20; ++host) {
        total +=
            others.emplace_back(admit_all(*at, "192.0.2." + std::to_string(host), true)).size();
    }
    EXPECT_EQ(total, gate::most_proved);
}

} // namespace
} // namespace culvert::quic
