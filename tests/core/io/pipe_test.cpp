#include "io/await.hpp"
#include "io/hand_over.hpp"
#include "io/pipe.hpp"
#include "io/socket.hpp"
#include "support/loop_test.hpp"

namespace culvert::test {
namespace {

/// `near` is on the test's thread. `far` is on another, and only touched through `over_there`.
class pipe_test : public loop_test {
protected:
    ~pipe_test() override {
        over_there([&] { far.reset(); });
    }

    void over_there(const std::function<void()>& action) {
        complete(io::visit(there, [&](const io::ticket&) { action(); }));
    }

    ::testing::AssertionResult until_over_there(const std::function<bool()>& condition) {
        return run_until([&] {
            bool holds = false;
            over_there([&] { holds = condition(); });
            return holds;
        });
    }

    void open_pipe() {
        auto ends = io::make_pipe(there, {}, {});
        near.emplace(std::move(ends.near));
        over_there([&] { far.emplace(std::move(ends.far)); });
    }

    void hand_over(stream_pair ends) {
        near.emplace(std::move(ends.far));
        io::hand_over(std::move(ends.near), there,
                      [this](stream arrived) { far.emplace(std::move(arrived)); });
    }

    void expect_bulk_both_ways() {
        const auto out = noise(4 * mib, 1);
        const auto back = noise(4 * mib, 2);
        near->send(out);
        near->shutdown();
        over_there([&] {
            far->send(back);
            far->shutdown();
        });
        ASSERT_TRUE(run_until([&] { return near->ended(); }));
        ASSERT_TRUE(until_over_there([&] { return far->ended(); }));
        EXPECT_TRUE(same_bytes(near->received(), back));
        over_there([&] { EXPECT_TRUE(same_bytes(far->received(), out)); });
    }

    io::loop& here = loops.next();
    io::loop& there = loops.next();
    part<talker> near;
    part<talker> far;
};

TEST_F(pipe_test, carries_bulk_both_ways_between_threads) {
    open_pipe();
    expect_bulk_both_ways();
}

TEST_F(pipe_test, holds_a_bounded_amount_for_a_stalled_reader) {
    open_pipe();
    const auto bulk = noise(8 * io::pipe_limit);
    over_there([&] { far->stop_reading(); });
    near->send(bulk);
    settle();
    EXPECT_EQ(near->sent(), io::pipe_limit);

    over_there([&] { far->resume_reading(); });
    EXPECT_TRUE(until_over_there([&] { return far->received() == bulk; }));
}

TEST_F(pipe_test, one_direction_goes_on_after_the_other_has_ended) {
    open_pipe();
    near->shutdown();
    ASSERT_TRUE(until_over_there([&] { return far->ended(); }));
    over_there([&] { far->send("reply"); });
    EXPECT_TRUE(run_until([&] { return near->received() == "reply"; }));
    EXPECT_FALSE(near->done());
}

TEST_F(pipe_test, a_finish_delivers_what_was_written) {
    open_pipe();
    over_there([&] {
        EXPECT_EQ(far->line().write("goodbye"), 7);
        far->line().finish();
    });
    ASSERT_TRUE(run_until([&] { return near->ended(); }));
    EXPECT_EQ(near->received(), "goodbye");
}

TEST_F(pipe_test, a_reset_is_told_even_when_no_call_is_waiting) {
    open_pipe();
    near->stop_reading();
    over_there([&] { far->line().reset(); });
    ASSERT_TRUE(run_until([&] { return near->cut(); }));
    char byte = 0;
    EXPECT_EQ(near->line().read({&byte, 1}), CULVERT_FAILED);
    EXPECT_EQ(near->line().write("x"), CULVERT_FAILED);
    EXPECT_EQ(near->line().why_cut(), "connection reset by peer");
}

TEST_F(pipe_test, an_unused_far_end_may_be_dropped_on_this_thread) {
    near.emplace(io::make_pipe(there, {}, {}).near);
    EXPECT_TRUE(run_until([&] { return near->cut(); }));
}

TEST_F(pipe_test, a_hand_over_to_the_current_loop_is_immediate) {
    auto ends = memory_pair();
    const auto* const original = ends.near.raw();
    stream arrived;
    io::hand_over(std::move(ends.near), here, [&](stream given) { arrived = std::move(given); });
    EXPECT_EQ(arrived.raw(), original);
}

TEST_F(pipe_test, a_socket_moves_to_the_other_thread_as_a_socket) {
    hand_over(socket_pair());
    const auto dialed_from = to_text(near->line().local());
    over_there([&] {
        EXPECT_NE(io::socket::from(far->line().raw()), nullptr);
        EXPECT_EQ(to_text(far->line().peer()), dialed_from);
    });
    expect_bulk_both_ways();
}

TEST_F(pipe_test, any_other_stream_crosses_with_its_bytes_and_addresses) {
    hand_over(memory_pair());
    over_there([&] {
        EXPECT_EQ(to_text(far->line().peer()), "192.0.2.1:1000");
        EXPECT_EQ(to_text(far->line().local()), "192.0.2.2:2000");
    });
    expect_bulk_both_ways();
}

TEST_F(pipe_test, a_reset_crosses_a_hand_over) {
    hand_over(memory_pair());
    near->line().reset();
    EXPECT_TRUE(until_over_there([&] { return far->cut() && !far->ended(); }));
}

TEST_F(pipe_test, a_finished_reply_survives_a_user_who_is_still_sending) {
    hand_over(memory_pair());
    near->stop_reading();
    over_there([&] {
        EXPECT_EQ(far->line().write("reply"), 5);
        far->line().finish();
    });
    near->send("late");
    settle();
    near->resume_reading();
    ASSERT_TRUE(run_until([&] { return near->done(); }));
    EXPECT_EQ(near->received(), "reply");
    EXPECT_FALSE(near->cut());
}

} // namespace
} // namespace culvert::test
