// Sockets, how they come about, and the limit on their bandwidth.

#include "io/await.hpp"
#include "io/dial.hpp"
#include "io/listener.hpp"
#include "io/socket.hpp"
#include "io/throttle.hpp"
#include "support/loop_test.hpp"

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

class socket_test : public loop_test {
protected:
    stream dial(std::uint16_t port, std::string host = "127.0.0.1") {
        return result_of(io::dial({.host = std::move(host), .port = port}));
    }
};

TEST_F(socket_test, both_ends_agree_on_their_addresses) {
    const auto ends = socket_pair();
    EXPECT_EQ(ip_text(ends.near.peer()), "127.0.0.1");
    EXPECT_EQ(to_text(ends.near.peer()), to_text(ends.far.local()));
    EXPECT_EQ(to_text(ends.near.local()), to_text(ends.far.peer()));
}

TEST_F(socket_test, dropping_one_is_a_reset) {
    talker survivor(socket_pair().far);
    ASSERT_TRUE(run_until([&] { return survivor.done(); }));
    char byte = 0;
    EXPECT_EQ(survivor.line().read({&byte, 1}), CULVERT_FAILED) << "also when asked again";
    EXPECT_EQ(survivor.line().why_cut(), "connection reset by peer");
}

TEST_F(socket_test, finishing_with_input_unread_still_ends_in_good_order) {
    auto ends = socket_pair();
    ASSERT_EQ(ends.far.write("unread"), 6);
    EXPECT_EQ(result_of(io::first_byte(ends.near)), 'u');
    ASSERT_EQ(ends.near.write("reply"), 5);
    ends.near.finish();

    talker user(std::move(ends.far));
    ASSERT_TRUE(run_until([&] { return user.ended(); }));
    EXPECT_EQ(user.received(), "reply");
    user.line().finish();
    EXPECT_TRUE(run_until([] { return io::socket::count() == 0; }));
}

TEST_F(socket_test, the_first_byte_stays_in_the_stream) {
    auto ends = socket_pair();
    ASSERT_EQ(ends.far.write("hello"), 5);
    EXPECT_EQ(result_of(io::first_byte(ends.near)), 'h');
    const talker reader(std::move(ends.near));
    EXPECT_TRUE(run_until([&] { return reader.received() == "hello"; }));
}

TEST_F(socket_test, listening_on_a_taken_port_says_which_and_why) {
    const io::listener first({.host = "127.0.0.1"}, {});
    EXPECT_EQ(failure_of([&] { io::listener({.host = "127.0.0.1", .port = first.port()}, {}); }),
              "listen on 127.0.0.1:" + std::to_string(first.port()) + ": address already in use");
}

TEST_F(socket_test, a_refused_dial_says_where_and_why) {
    // Bound and not listening, so that nobody else can take the port meanwhile.
    const auto closed = io::open_tcp_socket(AF_INET, {});
    io::socket_address where(parse_ip("127.0.0.1", 0).value_or(address{}));
    ASSERT_EQ(::bind(closed.get(), where.data(), where.size()), 0);
    ASSERT_EQ(::getsockname(closed.get(), where.data(), &where.size()), 0);

    EXPECT_EQ(failure_of([&] { dial(where.portable().port); }),
              "dial " + to_text(where.portable()) + ": connection refused");
    EXPECT_EQ(io::socket::count(), 0U);
}

TEST_F(socket_test, a_name_is_looked_up) {
    stream accepted;
    const io::listener door({.host = "127.0.0.1"},
                            [&](stream each) { accepted = std::move(each); });
    EXPECT_EQ(to_text(dial(door.port(), "localhost").peer()),
              host_and_port("127.0.0.1", door.port()));
}

TEST_F(socket_test, a_released_dial_never_calls_back) {
    const io::listener door({.host = "127.0.0.1"}, [](stream each) { each.finish(); });
    bool called = false;
    for (const auto* host : {"127.0.0.1", "localhost"}) {
        dial_tcp({.host = host, .port = door.port()}, [&](stream, std::string_view) {
            called = true;
        }).reset();
    }
    ASSERT_TRUE(run_until([&] { return !loops.first().busy(); }));
    settle();
    EXPECT_FALSE(called);
}

TEST_F(socket_test, a_listener_takes_a_burst_that_is_longer_than_a_turn) {
    constexpr std::size_t burst = 100;
    std::vector<stream> accepted;
    const io::listener door({.host = "127.0.0.1"},
                            [&](stream each) { accepted.push_back(std::move(each)); });
    std::vector<handle> dials(burst);
    for (auto& each : dials) {
        each = dial_tcp({.host = "127.0.0.1", .port = door.port()},
                        [](stream made, std::string_view) { made.finish(); });
    }
    EXPECT_TRUE(run_until([&] { return accepted.size() == burst; }));
}

TEST_F(socket_test, a_handler_may_destroy_its_listener) {
    part<io::listener> door;
    int accepted = 0;
    door.emplace(tcp_options{.host = "127.0.0.1"}, [&](stream) {
        door.reset();
        ++accepted;
    });
    const tcp_options target{.host = "127.0.0.1", .port = door->port()};
    const auto first = dial_tcp(target, [](stream made, std::string_view) { made.finish(); });
    const auto second = dial_tcp(target, [](stream made, std::string_view) { made.finish(); });
    ASSERT_TRUE(run_until([&] { return !door; }));
    EXPECT_EQ(accepted, 1);
}

constexpr io::clock::time_point noon(12h);

TEST(token_bucket_test, allows_a_second_at_once_and_then_queues_takers) {
    io::token_bucket bucket(1000);
    EXPECT_EQ(bucket.take(1000, noon), noon);
    EXPECT_EQ(bucket.take(500, noon), noon + 500ms);
    EXPECT_EQ(bucket.take(100, noon), noon + 600ms);
}

TEST(token_bucket_test, saves_up_no_more_than_a_second) {
    io::token_bucket bucket(1000);
    EXPECT_LE(bucket.take(1, noon), noon);
    EXPECT_EQ(bucket.take(3000, noon + 1h), noon + 1h + 2s);
}

TEST(token_bucket_test, a_refund_goes_to_the_next_taker) {
    io::token_bucket bucket(1000);
    EXPECT_EQ(bucket.take(2000, noon), noon + 1s);
    bucket.refund(900);
    EXPECT_EQ(bucket.take(100, noon), noon + 200ms);
}

TEST(token_bucket_test, the_slowest_rate_still_has_a_share) {
    EXPECT_EQ(io::token_bucket(1).share(), 1U);
}

using throttle_test = loop_test;

TEST_F(throttle_test, both_directions_draw_on_one_bucket_and_lose_nothing) {
    auto ends = memory_pair();
    const auto began = io::clock::now();
    talker limited(
        io::throttle(std::move(ends.near), std::make_shared<io::token_bucket>(1'000'000)));
    talker other(std::move(ends.far));
    EXPECT_TRUE(carries_both_ways(limited, other, 600'000));
    EXPECT_GE(io::clock::now() - began, 150ms) << "a fifth of a second is over the limit";
}

TEST_F(throttle_test, a_read_books_only_the_bytes_that_came) {
    const auto bucket = std::make_shared<io::token_bucket>(1000);
    const auto paid_at = bucket->take(3'600'000, io::clock::now());
    auto ends = memory_pair();
    const talker limited(io::throttle(std::move(ends.near), bucket));
    settle();
    EXPECT_EQ(bucket->take(0, io::clock::now()), paid_at);
    EXPECT_EQ(ends.far.write("x"), 1);
    settle();
    EXPECT_EQ(bucket->take(0, io::clock::now()), paid_at + 1ms);
}

TEST_F(throttle_test, a_cut_is_told_while_the_stream_waits_for_its_share) {
    const auto bucket = std::make_shared<io::token_bucket>(1);
    std::ignore = bucket->take(3600, io::clock::now());
    auto ends = memory_pair();
    talker limited(io::throttle(std::move(ends.near), bucket));
    limited.send("x");
    settle();
    EXPECT_EQ(limited.sent(), 0U);
    ends.far.reset();
    settle();
    EXPECT_TRUE(limited.cut());
}

} // namespace
} // namespace culvert::test
