// The multiplexer's windows, which are handed the time.

#include "../../plugins/transport-mux/window.hpp"

#include <gtest/gtest.h>

namespace culvert::mux {
namespace {

class window_test : public ::testing::Test {
protected:
    static constexpr std::chrono::milliseconds round_trip{50};

    /// The peer sends all that it may, once for each `pace`. Returns the credit that it has left.
    std::uint32_t transfer(receive_window& window, std::chrono::milliseconds pace) {
        auto credit = initial_window;
        for (int lap = 0; lap < 20; ++lap) {
            EXPECT_TRUE(window.admit(credit) && window.release(credit));
            credit = window.renew(now += pace, round_trip, true, budget);
        }
        return credit;
    }

    receive_window::clock::time_point now{std::chrono::hours(1)};
    std::uint32_t budget = growth_budget;
};

TEST_F(window_test, grows_only_while_it_is_what_limits_the_transfer) {
    receive_window slow;
    receive_window fast;
    EXPECT_EQ(transfer(slow, 4 * round_trip), initial_window);
    EXPECT_EQ(transfer(fast, round_trip), largest_window);
}

TEST_F(window_test, grows_to_what_arrives_in_four_round_trips) {
    receive_window window;
    const auto lap = [&](std::uint32_t credit, std::chrono::milliseconds time) {
        EXPECT_TRUE(window.admit(credit) && window.release(credit));
        return window.renew(now += time, round_trip, true, budget);
    };
    EXPECT_EQ(lap(initial_window, round_trip), initial_window);
    EXPECT_EQ(lap(initial_window, round_trip), 4 * initial_window);
    EXPECT_EQ(lap(4 * initial_window, 2 * round_trip), 8 * initial_window);
}

TEST_F(window_test, all_growth_together_stays_within_the_budget) {
    std::array<receive_window, 40> windows;
    std::uint64_t granted = 0;
    for (auto& each : windows) {
        granted += transfer(each, round_trip) - initial_window;
    }
    EXPECT_EQ(granted + budget, growth_budget);
}

TEST_F(window_test, an_idle_stream_is_asked_once_and_what_it_returns_serves_others) {
    for (int stream = 0; stream < 10; ++stream) {
        receive_window window;
        const auto credit = transfer(window, round_trip);
        EXPECT_EQ(credit, largest_window);
        EXPECT_FALSE(window.turns_out_idle(now));
        EXPECT_TRUE(window.turns_out_idle(now + round_trip));
        EXPECT_FALSE(window.turns_out_idle(now + round_trip));
        EXPECT_FALSE(window.shrink(credit, budget));
        EXPECT_TRUE(window.shrink(credit - initial_window, budget));
    }
    EXPECT_EQ(budget, growth_budget);
}

} // namespace
} // namespace culvert::mux
