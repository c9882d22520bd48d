#include "support/loop_test.hpp"

#include "io/dial.hpp"
#include "io/listener.hpp"
#include "io/log.hpp"
#include "io/socket.hpp"

#include <csignal>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

constexpr auto hang = 20s;
constexpr auto time_between_checks = 100us;

io::task<> note_outcome(io::task<> work, std::optional<std::exception_ptr>& outcome) {
    try {
        co_await std::move(work);
        outcome.emplace();
    } catch (...) {
        outcome = std::current_exception();
    }
}

} // namespace

std::string failure_of(const std::function<void()>& action) {
    try {
        action();
        return {};
    } catch (const failure& thrown) {
        return thrown.what();
    }
}

loop_test::loop_test() {
    log::configure({.to = "console", .level = "error"});
    std::ignore = std::signal(SIGPIPE, SIG_IGN); // As the program does, for splice.
}

loop_test::~loop_test() {
    EXPECT_TRUE(run_until([] { return open_memory_streams() == 0; })) << "a stream has leaked";
    EXPECT_TRUE(loops.stop(hang));
    EXPECT_EQ(io::socket::count(), 0U);
}

::testing::AssertionResult loop_test::run_until(const std::function<bool()>& condition) {
    const auto deadline = io::clock::now() + hang;
    while (!condition()) {
        if (io::clock::now() > deadline) {
            return ::testing::AssertionFailure() << "it did not happen in time";
        }
        run_briefly();
    }
    return ::testing::AssertionSuccess();
}

void loop_test::settle() {
    EXPECT_TRUE(run_until([&] { return !loops.first().timers().has_deferred(); }))
        << "the loop never comes to rest";
}

void loop_test::complete(io::task<> work) {
    std::optional<std::exception_ptr> outcome;
    io::scope running;
    running.spawn(note_outcome(std::move(work), outcome));
    ASSERT_TRUE(run_until([&] { return outcome.has_value(); }));
    if (const auto thrown = outcome.value_or(nullptr)) {
        std::rethrow_exception(thrown);
    }
}

stream_pair loop_test::socket_pair() {
    stream_pair ends;
    const io::listener door({.host = "127.0.0.1"},
                            [&](stream accepted) { ends.near = std::move(accepted); });
    ends.far = result_of(io::dial({.host = "127.0.0.1", .port = door.port()}));
    EXPECT_TRUE(run_until([&] { return static_cast<bool>(ends.near); }));
    return ends;
}

std::uint16_t loop_test::unused_port() {
    return io::listener({.host = "127.0.0.1"}, {}).port();
}

::testing::AssertionResult loop_test::carries_both_ways(talker& one, talker& other,
                                                        std::size_t size) {
    const auto there = noise(size, 1);
    const auto back = noise(size, 2);
    one.send(there);
    other.send(back);
    one.shutdown();
    other.shutdown();
    if (!run_until([&] { return one.done() && other.done(); }) || !one.ended() || !other.ended()) {
        return ::testing::AssertionFailure()
               << "no good end after " << other.received().size() << " bytes there and "
               << one.received().size() << " back";
    }
    const auto arrived = same_bytes(other.received(), there);
    return arrived ? same_bytes(one.received(), back) : arrived;
}

void loop_test::run_briefly() {
    io::timer limit(bind<&io::loop::stop>(&loops.first()));
    limit.start(time_between_checks);
    loops.first().run();
}

} // namespace culvert::test
