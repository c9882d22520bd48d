#include "frps_work.hpp"
#include "support/loop_test.hpp"

namespace culvert::test {
namespace {

constexpr std::string_view plain_get = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";

class frps_work_test : public loop_test {
protected:
    /// What frps gets of `response`, which is written in two pieces, on a connection of one use.
    std::string passed_on(std::string_view request, std::string_view response, std::size_t split) {
        auto ends = memory_pair({.capacity = 7});
        talker frps(std::move(ends.far));
        talker relay(stream(new http::frps_work(std::move(ends.near))));
        frps.send(request);
        EXPECT_TRUE(run_until([&] { return relay.received() == request; }));
        relay.send(response.substr(0, split));
        settle();
        relay.send(response.substr(split));
        relay.shutdown();
        EXPECT_TRUE(run_until([&] { return frps.ended(); }));
        return frps.received();
    }
};

TEST_F(frps_work_test, only_the_final_head_gains_a_field_however_it_is_split) {
    const std::string before = "HTTP/1.1 103 Hints\r\nA: b\r\n\r\nHTTP/1.1 200 OK\r\n";
    const std::string after = "Content-Length: 17\r\n\r\nHTTP/1.1 200 OK\r\n";
    const auto response = before + after;
    const auto wanted = before + "Connection: close\r\n" + after;
    for (std::size_t split = 1; split < response.size(); ++split) {
        ASSERT_EQ(passed_on(plain_get, response, split), wanted) << split;
    }
    EXPECT_EQ(passed_on("a request that we cannot parse\r\n\r\n", response, 1), wanted);
}

TEST_F(frps_work_test, tunnels_are_left_alone) {
    const std::string_view connected = "HTTP/1.1 200 OK\r\n\r\nraw";
    EXPECT_EQ(passed_on("CONNECT a:1 HTTP/1.1\r\n\r\n", connected, 1), connected);
    const std::string_view switched = "HTTP/1.1 101 OK\r\n\r\nHTTP/1.1 200 OK\r\nraw";
    EXPECT_EQ(passed_on(plain_get, switched, 1), switched);
}

TEST_F(frps_work_test, a_connection_is_idle_only_between_whole_exchanges) {
    http::observer seen;
    const auto exchange = [&](std::string_view request, std::string_view response) {
        for (const char byte : request) {
            seen.on_request_bytes({&byte, 1});
            EXPECT_FALSE(seen.is_idle());
        }
        for (const char byte : response) {
            EXPECT_FALSE(seen.is_idle());
            seen.on_response_bytes({&byte, 1});
        }
        return seen.is_idle();
    };
    EXPECT_TRUE(exchange("HEAD / HTTP/1.1\r\nHost: a\r\n\r\n",
                         "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"));
    EXPECT_TRUE(exchange("PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\nx",
                         "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\n"
                         "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"));
    EXPECT_FALSE(exchange(plain_get, "HTTP/1.1 101 OK\r\n\r\n"));
}

} // namespace
} // namespace culvert::test
