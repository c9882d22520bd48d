#include "io/await.hpp"
#include "io/remote_scope.hpp"
#include "support/loop_test.hpp"

#include <culvert/loop.hpp>

#include <atomic>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

struct alarm_clock {
    void ring() const { action(); }

    std::function<void()> action;
    io::timer timer{bind<&alarm_clock::ring>(this)};
};

class timer_test : public loop_test {
protected:
    std::function<void()> note(char name) {
        return [this, name] { rung += name; };
    }

    std::string rung;
};

TEST_F(timer_test, timers_expire_in_the_order_of_their_times) {
    alarm_clock never{note('n')};
    alarm_clock early{note('e')};
    alarm_clock late{note('l')};
    never.timer.start(1h);
    early.timer.start(1ms);
    late.timer.start(3ms);
    ASSERT_TRUE(run_until([&] { return rung.size() == 2; }));
    EXPECT_EQ(rung, "el");
    EXPECT_TRUE(never.timer.running());
    EXPECT_FALSE(late.timer.running());
}

TEST_F(timer_test, a_timer_does_not_expire_early) {
    alarm_clock waited{note('w')};
    const auto began = io::clock::now();
    waited.timer.start(20ms);
    ASSERT_TRUE(run_until([&] { return rung == "w"; }));
    EXPECT_GE(io::clock::now() - began, 20ms);
}

TEST_F(timer_test, a_start_replaces_the_one_before) {
    alarm_clock postponed{note('p')};
    alarm_clock hastened{note('h')};
    postponed.timer.defer();
    postponed.timer.start(1h);
    hastened.timer.start(1h);
    hastened.timer.defer();
    hastened.timer.defer();
    EXPECT_EQ(rung, "");
    settle();
    EXPECT_EQ(rung, "h");
    EXPECT_FALSE(hastened.timer.running());
}

TEST_F(timer_test, a_callback_may_cancel_a_timer_that_is_due_in_the_same_turn) {
    alarm_clock victim{note('v')};
    alarm_clock last{note('l')};
    alarm_clock first{[&] { victim.timer.cancel(); }};
    first.timer.defer();
    victim.timer.defer();
    last.timer.defer();
    settle();
    EXPECT_EQ(rung, "l");
}

TEST_F(timer_test, a_callback_may_destroy_its_timer) {
    part<io::timer> doomed;
    doomed.emplace(bind<&part<io::timer>::reset>(&doomed));
    doomed->start(1ms);
    EXPECT_TRUE(run_until([&] { return !doomed; }));
}

TEST_F(timer_test, endless_deferring_starves_no_timer) {
    alarm_clock busy{[&] { busy.timer.defer(); }};
    alarm_clock other{note('o')};
    busy.timer.defer();
    other.timer.start(1ms);
    EXPECT_TRUE(run_until([&] { return rung == "o"; }));
}

io::task<int> answer_after(io::clock::duration delay) {
    co_await io::sleep(delay);
    co_return 42;
}

io::task<int> fail_after(io::clock::duration delay) {
    co_await io::sleep(delay);
    throw failure("no luck");
}

/// Keeps `token` alive for as long as it runs.
io::task<> hold([[maybe_unused]] std::shared_ptr<void> token, io::clock::duration delay) {
    co_await io::sleep(delay);
}

io::task<> hold_nested(std::shared_ptr<void> token) {
    co_await hold(std::move(token), 1h).within(2h, "too slow");
}

io::task<> append_next(io::slot<char>& source, std::string& out) {
    out += co_await source.take();
}

class task_test : public loop_test {
protected:
    [[nodiscard]] bool token_is_held() const { return token.use_count() > 1; }

    std::shared_ptr<void> token = std::make_shared<bool>();
    io::scope tasks;
};

TEST_F(task_test, passes_on_its_result_or_its_exception) {
    EXPECT_EQ(result_of(answer_after(1ms).within(1h, "too slow")), 42);
    EXPECT_EQ(failure_of([&] { result_of(fail_after(1ms)); }), "no luck");
}

TEST_F(task_test, a_timeout_cancels_the_task_and_throws_the_complaint) {
    EXPECT_THROW(complete(hold(token, 1h).within(1ms, "too slow")), io::timed_out);
    EXPECT_FALSE(token_is_held());
    EXPECT_EQ(failure_of([&] { complete(io::sleep(1h).within(1ms, "too slow")); }), "too slow");
}

TEST_F(task_test, cancelling_a_scope_unwinds_nested_tasks_and_their_timers) {
    tasks.spawn(hold_nested(token));
    EXPECT_TRUE(token_is_held());
    tasks.cancel();
    EXPECT_FALSE(token_is_held());
    EXPECT_LT(loops.first().timers().time_to_next(), 0ms) << "no timer is left";
}

TEST_F(task_test, a_finished_task_leaves_its_scope) {
    tasks.spawn(hold(token, 1ms));
    EXPECT_EQ(tasks.size(), 1U);
    ASSERT_TRUE(run_until([&] { return tasks.size() == 0; }));
    EXPECT_FALSE(token_is_held());
}

TEST_F(task_test, a_slot_may_be_filled_before_or_after_the_wait) {
    io::slot<char> source;
    std::string taken;
    source.fill('a');
    tasks.spawn(append_next(source, taken));
    tasks.spawn(append_next(source, taken));
    EXPECT_EQ(taken, "a");
    source.fill('b');
    EXPECT_EQ(taken, "ab");
}

TEST_F(task_test, a_slot_forgets_a_cancelled_waiter) {
    io::slot<char> source;
    std::string taken;
    tasks.spawn(append_next(source, taken));
    tasks.cancel();
    source.fill('a');
    EXPECT_EQ(taken, "");
}

TEST_F(task_test, an_event_wakes_its_task_from_the_loop) {
    io::event over;
    tasks.spawn(over.wait());
    over.set();
    EXPECT_EQ(tasks.size(), 1U);
    settle();
    EXPECT_EQ(tasks.size(), 0U);
}

TEST_F(task_test, a_cancelled_read_leaves_its_stream_usable) {
    auto ends = memory_pair(split_at(1));
    talker far(std::move(ends.far));
    std::string word(4, '\0');
    EXPECT_THROW(complete(io::read_exactly(ends.near, word).within(1ms, "")), io::timed_out);
    far.send("late");
    far.shutdown();
    complete(io::read_exactly(ends.near, word));
    EXPECT_EQ(word, "late");
    EXPECT_THROW(complete(io::read_exactly(ends.near, word)), io::ended_early);
}

TEST_F(task_test, a_visit_lasts_until_the_other_loop_drops_the_ticket) {
    std::ignore = loops.next();
    auto& there = loops.next();
    bool ran_there = false;
    complete(io::visit(there, [&](const io::ticket& ticket) {
        ran_there = there.is_current();
        there.tasks().spawn(hold(ticket, 1ms));
    }));
    EXPECT_TRUE(ran_there);
}

TEST_F(task_test, a_cancelled_visit_keeps_what_the_errand_needs) {
    io::ticket given;
    tasks.spawn(io::visit(loops.first(), [&](io::ticket each) { given = std::move(each); }, token));
    ASSERT_TRUE(run_until([&] { return given.use_count() > 0; }));
    tasks.cancel();
    EXPECT_TRUE(token_is_held());
    given.reset();
    EXPECT_TRUE(run_until([&] { return !token_is_held(); }));
}

TEST_F(task_test, a_remote_scope_cancels_its_tasks_on_their_own_loop) {
    std::ignore = loops.next();
    auto& there = loops.next();
    std::atomic<io::loop*> released_on = nullptr;
    const auto note_loop = [&](void*) { released_on = &io::loop::current(); };
    io::remote_scope().spawn(there, hold({nullptr, note_loop}, 1h));
    ASSERT_TRUE(run_until([&] { return released_on != nullptr; }));
    EXPECT_EQ(released_on, &there);
}

TEST_F(task_test, offloaded_work_reports_back_only_while_it_is_wanted) {
    std::vector<int> results;
    const auto keep = [&](int result) { results.push_back(result); };
    const auto wanted = offload([] { return 1; }, keep);
    offload([] { return 2; }, keep).reset();
    ASSERT_TRUE(run_until([&] { return !loops.first().busy(); }));
    EXPECT_EQ(results, std::vector{1});
}

} // namespace
} // namespace culvert::test
