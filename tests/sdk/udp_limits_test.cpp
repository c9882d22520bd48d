// The SDK's udp library under pressure: too many users, and more packets than a link can carry.

#include "support/loop_test.hpp"

#include <culvert/udp/delay_window.hpp>
#include <culvert/udp/flow_table.hpp>

#include <deque>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

using flow_table_test = loop_test;

culvert_endpoints numbered_user(std::uint16_t number) {
    return {.source = {.ip = {}, .port = number}, .destination = {}};
}

TEST_F(flow_table_test, a_flood_of_newcomers_spares_those_who_talk) {
    udp::flow_table<int> flows(8, 1h);
    flows.add(numbered_user(0), 42);
    flows.from_user(numbered_user(0));
    for (std::uint16_t number = 1; number <= 100; ++number) {
        flows.add(numbered_user(number));
        flows.to_user(numbered_user(number));
    }
    EXPECT_EQ(flows.size(), 8U);
    ASSERT_NE(flows.to_user(numbered_user(0)), nullptr);
    EXPECT_EQ(*flows.to_user(numbered_user(0)), 42);
    EXPECT_EQ(flows.to_user(numbered_user(93)), nullptr);
    EXPECT_NE(flows.to_user(numbered_user(94)), nullptr);
}

TEST_F(flow_table_test, a_table_of_regulars_gives_up_the_longest_idle) {
    udp::flow_table<int> flows(8, 1h);
    for (std::uint16_t number = 0; number < 8; ++number) {
        flows.add(numbered_user(number));
        flows.from_user(numbered_user(number));
    }
    flows.to_user(numbered_user(0));
    flows.add(numbered_user(8));
    flows.add(numbered_user(9));
    for (std::uint16_t number = 0; number < 10; ++number) {
        EXPECT_EQ(flows.to_user(numbered_user(number)) == nullptr, number == 1 || number == 2);
    }
}

TEST_F(flow_table_test, only_an_idle_flow_expires) {
    udp::flow_table<int> flows(8, 40ms);
    const auto began = clock::now();
    flows.add(numbered_user(1));
    flows.add(numbered_user(2));
    ASSERT_TRUE(run_until([&] { return flows.to_user(numbered_user(1)) && flows.size() == 1; }));
    EXPECT_GE(clock::now() - began, 40ms);
}

/// A bottleneck with an endless queue, in steps of a millisecond. Rates are bytes for each step.
struct simulated_path {
    std::size_t rate;
    clock::duration round_trip;

    udp::delay_window window{};
    clock::time_point now = clock::time_point(1h);
    clock::time_point idle_at = now;
    std::deque<clock::time_point> receipts{}; // NOLINT(*-redundant-member-init): left out below.

    struct outcome {
        double share = 0; ///< Of what was offered, or of the rate if that is less.
        clock::duration longest_queue{};
    };

    outcome offer(std::size_t offered, std::chrono::milliseconds span) {
        constexpr std::size_t packet_size = 1000;
        outcome seen;
        std::size_t sent = 0;
        for (const auto end = now + span; now < end; now += 1ms) {
            for (; !receipts.empty() && receipts.front() <= now; receipts.pop_front()) {
                EXPECT_TRUE(window.on_receipt(now));
            }
            const auto begun = std::min(offered, window.room(now));
            const auto bytes = (begun + packet_size - 1) / packet_size * packet_size;
            idle_at = std::max(idle_at, now) + std::chrono::microseconds(bytes * 1000 / rate);
            if (window.on_sent(bytes, now)) {
                receipts.push_back(idle_at + round_trip);
            }
            sent += bytes;
            seen.longest_queue = std::max(seen.longest_queue, idle_at - now);
        }
        seen.share = static_cast<double>(sent) / static_cast<double>(std::min(offered, rate)) /
                     static_cast<double>(span.count());
        return seen;
    }
};

TEST(delay_window, overload_fills_the_link_and_not_its_queue) {
    for (const std::size_t rate : {100U, 2500U, 100000U}) {
        for (const auto round_trip : {1ms, 80ms, 300ms}) {
            SCOPED_TRACE(std::to_string(rate) + " kB/s, " + std::to_string(round_trip.count()));
            simulated_path path{.rate = rate, .round_trip = round_trip};
            path.offer(0, 1s);
            path.offer(10 * rate, 20s);
            const auto steady = path.offer(10 * rate, 30s);
            EXPECT_GT(steady.share, 0.9);
            EXPECT_LT(steady.longest_queue, 160ms + round_trip / 2);
        }
    }
}

TEST(delay_window, what_fits_passes_also_after_an_overload_or_on_a_path_that_grows_longer) {
    simulated_path path{.rate = 2500, .round_trip = 20ms};
    path.offer(0, 1s);
    EXPECT_EQ(path.offer(2000, 5s).share, 1);
    path.offer(25000, 5s);
    path.offer(2000, 5s);
    EXPECT_EQ(path.offer(2000, 5s).share, 1);
    path.round_trip = 400ms;
    path.offer(2000, 15s);
    EXPECT_EQ(path.offer(2000, 5s).share, 1);
}

} // namespace
} // namespace culvert::test
