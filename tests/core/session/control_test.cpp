#include "io/await.hpp"
#include "session/control.hpp"
#include "support/loop_test.hpp"

namespace culvert::test {
namespace {

using namespace std::chrono_literals;

class control_test : public loop_test {
protected:
    void start(const stream_shape& shape = {}) {
        auto ends = memory_pair(shape);
        peer.emplace(std::move(ends.far));
        unasked.clear();
        control.emplace(
            std::move(ends.near),
            session::control::handlers{
                .on_message = [this](const wire::message& got) { unasked += wire::encode(got); },
                .on_lost = [this](std::string_view, culvert_ending how) { losses.push_back(how); },
            });
    }

    io::task<> register_proxy(std::string name) {
        const wire::message request = wire::new_proxy{.body = "{}"};
        control->send(request);
        const auto reply = co_await control->reply_about<wire::new_proxy_resp>(name);
        addresses[name] += reply.remote_addr;
    }

    static std::string reply_for(const std::string& name) {
        return wire::encode(wire::new_proxy_resp{.proxy_name = name, .remote_addr = name + ":1"});
    }

    part<talker> peer;
    part<session::control> control;
    std::string unasked; ///< The messages that went to the handler, encoded again.
    std::vector<culvert_ending> losses;
    std::map<std::string, std::string> addresses;
    io::scope tasks;
};

TEST_F(control_test, messages_arrive_whole_when_split_at_any_offset) {
    const auto bytes = wire::encode(wire::ping{.timestamp = 7}) + reply_for("a");
    for (std::size_t offset = 1; offset < bytes.size(); ++offset) {
        start(split_at(offset));
        peer->send(bytes);
        settle();
        ASSERT_EQ(unasked, bytes) << "split at " << offset;
    }
}

TEST_F(control_test, concurrent_requests_get_their_own_replies_in_any_order) {
    start();
    std::array<std::string, 3> order{"a", "b", "c"};
    do {
        addresses.clear();
        for (const auto* name : {"a", "b", "c"}) {
            tasks.spawn(register_proxy(name));
        }
        for (const auto& name : order) {
            peer->send(reply_for(name));
        }
        settle();
        EXPECT_EQ(addresses, (decltype(addresses){{"a", "a:1"}, {"b", "b:1"}, {"c", "c:1"}}));
    } while (std::ranges::next_permutation(order).found);
    EXPECT_EQ(unasked, "");
}

TEST_F(control_test, what_no_request_awaits_goes_to_the_handler) {
    start();
    tasks.spawn(register_proxy("a"));
    const auto others = reply_for("b") + wire::encode(wire::close_proxy{.proxy_name = "a"});
    peer->send(others + reply_for("a") + reply_for("a"));
    settle();
    EXPECT_EQ(addresses["a"], "a:1");
    EXPECT_EQ(unasked, others + reply_for("a"));
    EXPECT_EQ(control->messages_received(), 4U);
}

TEST_F(control_test, a_reply_that_comes_after_the_timeout_goes_to_the_handler) {
    start();
    EXPECT_THROW(complete(register_proxy("a").within(1ms, "")), io::timed_out);
    peer->send(reply_for("a"));
    settle();
    EXPECT_EQ(unasked, reply_for("a"));
}

TEST_F(control_test, reads_on_while_its_output_is_blocked_and_keeps_the_order) {
    start({.capacity = 16});
    peer->stop_reading();
    std::string expected;
    for (int count = 0; count < 20; ++count) {
        control->send(wire::ping{.timestamp = count});
        expected += wire::encode(wire::ping{.timestamp = count});
    }
    peer->send(reply_for("a"));
    settle();
    EXPECT_EQ(unasked, reply_for("a"));
    peer->resume_reading();
    settle();
    EXPECT_EQ(peer->received(), expected);
}

TEST_F(control_test, a_peer_that_never_reads_is_given_up) {
    start();
    peer->stop_reading();
    const wire::message large = wire::foreign{'u', std::string(wire::largest_body, ' ')};
    for (std::size_t queued = 0; losses.empty() && queued < 256 * mib;) {
        for (int count = 0; count < 100; ++count, queued += wire::largest_body) {
            control->send(large);
        }
        settle();
    }
    EXPECT_EQ(losses, std::vector<culvert_ending>{CULVERT_RESET});
}

TEST_F(control_test, malformed_input_loses_the_connection_once_and_nothing_after_it_counts) {
    for (const auto* bad : {"3f", "68 7fffffffffffffff", "68 0000000000000001 7b"}) {
        losses.clear();
        start();
        peer->send(reply_for("a") + from_hex(bad) + reply_for("b"));
        settle();
        peer->send(reply_for("c"));
        control->send(wire::pong{});
        settle();
        EXPECT_EQ(unasked, reply_for("a")) << bad;
        EXPECT_EQ(losses, std::vector<culvert_ending>{CULVERT_RESET}) << bad;
    }
}

TEST_F(control_test, tells_a_good_end_from_a_cut) {
    start();
    peer->line().finish();
    settle();
    start();
    peer->line().reset();
    settle();
    EXPECT_EQ(losses, (std::vector<culvert_ending>{CULVERT_FINISH, CULVERT_RESET}));
}

TEST_F(control_test, finishing_sends_what_is_queued_first) {
    start();
    control->send(wire::pong{});
    control->finish();
    settle();
    EXPECT_EQ(peer->received(), wire::encode(wire::pong{}));
    EXPECT_TRUE(peer->ended());
    EXPECT_TRUE(losses.empty());
}

TEST_F(control_test, finishing_with_a_message_half_sent_never_looks_complete) {
    start({.capacity = 4});
    control->send(wire::pong{});
    control->finish();
    settle();
    EXPECT_TRUE(peer->cut() && !peer->ended());
}

using handshake_message_test = loop_test;

TEST_F(handshake_message_test, the_bytes_behind_a_message_are_left_for_the_next_layer) {
    auto ends = memory_pair({.splits = {3, 100}});
    talker peer(std::move(ends.far));
    peer.send(wire::encode(wire::start_work_conn{.proxy_name = "ssh"}) + "payload");
    EXPECT_EQ(result_of(session::read_expected<wire::start_work_conn>(ends.near)).proxy_name,
              "ssh");
    const talker next_layer(std::move(ends.near));
    settle();
    EXPECT_EQ(next_layer.received(), "payload");
}

TEST_F(handshake_message_test, another_message_or_half_of_one_is_refused) {
    auto ends = memory_pair();
    talker peer(std::move(ends.far));
    const auto frame = wire::encode(wire::ping{});
    peer.send(frame + frame.substr(0, frame.size() - 1));
    peer.shutdown();
    EXPECT_THROW(result_of(session::read_expected<wire::login>(ends.near)), wire::malformed);
    EXPECT_THROW(result_of(session::read_message(ends.near)), io::ended_early);
}

} // namespace
} // namespace culvert::test
