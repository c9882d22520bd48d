// Ports that are shared by first bytes, and taps on streams.

#include "io/await.hpp"
#include "io/dial.hpp"
#include "io/first_bytes.hpp"
#include "io/listener.hpp"
#include "io/shared_listener.hpp"
#include "io/tap.hpp"
#include "support/loop_test.hpp"

#include <gmock/gmock.h>

namespace culvert::test {
namespace {

class shared_port : public loop_test {
protected:
    handle share(const std::string& name, port_claimer claims) {
        return io::share_listener(where, std::move(claims),
                                  [this, name](stream user, std::string_view first_bytes) {
                                      taker = name;
                                      previewed = first_bytes;
                                      accepted.emplace(std::move(user));
                                  });
    }

    /// Is sure of what starts with `word`.
    handle share_for(const std::string& word, port_claim otherwise = port_claim::none) {
        return share(word, [this, word, otherwise](std::string_view seen) {
            ++questions;
            if (seen.starts_with(word)) {
                return port_claim::sure;
            }
            return word.starts_with(seen) ? port_claim::needs_more : otherwise;
        });
    }

    void connect(std::string_view bytes) {
        taker.clear();
        dialer.emplace(result_of(io::dial(where)));
        dialer->send(bytes);
    }

    std::string outcome() {
        EXPECT_TRUE(run_until([&] { return !taker.empty() || dialer->cut(); }));
        return taker.empty() ? "reset" : taker;
    }

    std::string taker_of(std::string_view bytes) {
        connect(bytes);
        return outcome();
    }

    tcp_options where{.host = "127.0.0.1", .port = unused_port()};
    std::string taker;
    std::string previewed;
    int questions = 0;
    std::optional<talker> dialer;
    std::optional<talker> accepted;
};

TEST_F(shared_port, goes_to_the_sure_then_the_plain_listener_then_a_last_resort) {
    auto lenient = share_for("GET", port_claim::last_resort);
    const auto strict = share_for("HELLO");
    auto plain = share("plain", nullptr);
    EXPECT_EQ(taker_of("HELLO"), "HELLO");
    EXPECT_EQ(taker_of("other"), "plain");
    plain.reset();
    EXPECT_EQ(taker_of("other"), "GET");
    lenient.reset();
    EXPECT_EQ(taker_of("other"), "reset");
}

TEST_F(shared_port, waits_for_more_and_leaves_all_bytes_in_the_stream) {
    const std::string bytes = "HELLO there";
    const auto plain = share("plain", nullptr);
    const auto strict = share_for("HELLO");
    for (std::size_t offset = 1; offset < 5; ++offset) {
        questions = 0;
        connect(bytes.substr(0, offset));
        ASSERT_TRUE(run_until([&] { return questions > 0; }));
        dialer->send(bytes.substr(offset));
        EXPECT_EQ(outcome(), "HELLO");
        EXPECT_EQ(previewed, bytes);
        EXPECT_TRUE(run_until([&] { return accepted->received() == bytes; }));
    }
}

TEST_F(shared_port, gives_a_full_preview_to_the_one_who_still_needs_more) {
    const auto greedy = share("greedy", [](std::string_view) { return port_claim::needs_more; });
    EXPECT_EQ(taker_of(std::string(io::most_first_bytes + 1, 'x')), "greedy");
    EXPECT_EQ(previewed.size(), io::most_first_bytes);
}

TEST_F(shared_port, needs_no_bytes_for_a_listener_that_is_alone) {
    auto alone = share("plain", nullptr);
    EXPECT_EQ(taker_of(""), "plain");
    EXPECT_THAT(failure_of([&] { share("second", nullptr); }), testing::HasSubstr("in use"));
    alone.reset();
    alone = share("eager", [](std::string_view) { return port_claim::sure; });
    EXPECT_EQ(taker_of(""), "eager");
}

TEST_F(shared_port, passes_a_connection_in_preview_to_a_successor) {
    auto listening = share_for("HELLO");
    connect("HE");
    ASSERT_TRUE(run_until([&] { return questions == 2; }));
    {
        const io::listener_handover step;
        listening.reset();
        listening = share_for("HEY");
    }
    dialer->send("Y");
    EXPECT_EQ(outcome(), "HEY");
}

using taps = loop_test;

TEST_F(taps, count_what_passes_and_lend_only_what_the_stream_below_does) {
    for (const bool lends : {false, true}) {
        const auto counted = std::make_shared<io::traffic>();
        auto tunnel = memory_pair({.capacity = 100, .lends_bytes = lends, .lends_room = lends});
        auto outer = memory_pair();
        auto tapped = io::with_counters(std::move(tunnel.near), counted);
        EXPECT_EQ(tapped.lends_bytes(), lends);
        EXPECT_EQ(tapped.lends_room(), lends);
        EXPECT_EQ(counted->open_connections, 1);
        io::relay(std::move(outer.near), std::move(tapped), io::tunnel_end::half_close, nullptr);

        talker user(std::move(outer.far));
        talker service(std::move(tunnel.far));
        EXPECT_TRUE(carries_both_ways(user, service, 1000));
        EXPECT_EQ(counted->bytes_to_tunnel, 1000);
        EXPECT_EQ(counted->bytes_from_tunnel, 1000);
        EXPECT_EQ(counted->open_connections, 0);
    }
}

TEST_F(taps, send_the_sign_of_use_first_even_if_there_is_no_room_for_it_yet) {
    auto ends = memory_pair({.capacity = 1});
    ASSERT_EQ(ends.near.write("x"), 1);
    talker near(io::with_sign_of_use(std::move(ends.near)));
    near.shutdown();
    settle();
    talker far(std::move(ends.far));
    far.send("hi");
    EXPECT_TRUE(run_until([&] { return far.ended() && near.received() == "hi"; }));
    EXPECT_EQ(far.received(), "x\1");
}

TEST_F(taps, send_no_sign_for_a_stream_that_nobody_used) {
    auto ends = memory_pair();
    auto unused = io::with_sign_of_use(std::move(ends.near));
    const talker far(std::move(ends.far));
    settle();
    unused.reset();
    EXPECT_TRUE(run_until([&] { return far.cut(); }));
    EXPECT_EQ(far.received(), "");
}

} // namespace
} // namespace culvert::test
