#include "pool.hpp"
#include "support/loop_test.hpp"

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

class pool_test : public loop_test {
protected:
    /// The backend's end of a new idle connection.
    talker& add_to(http::pool& idle) {
        auto ends = memory_pair();
        idle.put(std::move(ends.near));
        return backends_.emplace_back(std::move(ends.far));
    }

private:
    std::list<talker> backends_;
};

TEST_F(pool_test, the_last_in_is_the_first_out) {
    http::pool idle;
    add_to(idle);
    auto& newest = add_to(idle);
    talker taken(idle.take());
    taken.send("hello");
    EXPECT_TRUE(run_until([&] { return newest.received() == "hello"; }));
}

TEST_F(pool_test, one_whose_backend_closes_or_speaks_is_not_given_out) {
    http::pool idle;
    add_to(idle).shutdown();
    add_to(idle).send("HTTP/1.1 408 Request Timeout\r\n\r\n");
    settle();
    EXPECT_FALSE(idle.take());
}

TEST_F(pool_test, unused_ones_are_closed_in_good_order) {
    http::pool idle(5ms);
    auto& first = add_to(idle);
    auto& second = add_to(idle);
    EXPECT_TRUE(run_until([&] { return first.ended() && second.ended(); }));
    EXPECT_FALSE(idle.take());
}

TEST_F(pool_test, it_is_bounded) {
    http::pool idle;
    for (std::size_t count = 1; count < http::pool::most_idle; ++count) {
        add_to(idle);
    }
    auto& last = add_to(idle);
    auto& surplus = add_to(idle);
    EXPECT_TRUE(run_until([&] { return surplus.ended(); }));
    EXPECT_FALSE(last.done());
}

TEST_F(pool_test, a_deadline_can_be_moved_either_way_or_lifted) {
    struct counter {
        void on_expiry() { ++expiries; }
        int expiries = 0;
        http::deadline limit{bind<&counter::on_expiry>(this)};
    };
    counter sooner;
    counter later;
    counter lifted;
    later.limit.set(1ms);
    later.limit.set(1h);
    lifted.limit.set(1ms);
    lifted.limit.clear();
    sooner.limit.set(1h);
    sooner.limit.set(2ms);
    sooner.limit.set(5ms);
    EXPECT_TRUE(run_until([&] { return sooner.expiries == 1; }));
    EXPECT_EQ(later.expiries + lifted.expiries, 0);
}

} // namespace
} // namespace culvert::test
