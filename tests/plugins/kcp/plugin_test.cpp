// The plugin on real sockets, found as another plugin would find it.

#include "support/transport_test.hpp"

namespace culvert::test {
namespace {

class kcp_plugin : public transport_test {};

TEST_F(kcp_plugin, runs_on_sockets_that_are_handed_to_it) {
    auto ends = on_handed_sockets("kcp");
    talker near(std::move(ends.near));
    talker far(std::move(ends.far));
    EXPECT_TRUE(carries_both_ways(near, far, mib));
}

TEST_F(kcp_plugin, a_reset_reaches_the_peer_and_strangers_do_not) {
    auto ends = on_handed_sockets("kcp");
    udp_socket stranger({.host = "127.0.0.1"});
    const auto data = from_hex("01000000 5100 2000 00000000 00000000 00000000 01000000 78");
    ASSERT_TRUE(stranger.send({.payload = text(data), .peer = ends.far.local()}));
    stranger.flush();
    talker far(std::move(ends.far));
    ASSERT_EQ(ends.near.write("hello"), 5);
    ASSERT_TRUE(run_until([&] { return !far.received().empty(); }));
    ends.near.reset();
    ASSERT_TRUE(run_until([&] { return far.cut(); }));
    EXPECT_EQ(far.received(), "hello");
}

TEST_F(kcp_plugin, a_lookup_says_what_is_missing) {
    EXPECT_EQ(transport_named("pigeon"), nullptr);
    EXPECT_EQ(refusal, "no plugin provides pigeon as culvert.transport/1");
    EXPECT_EQ(transport_named("tcp")->adopt, nullptr);
}

} // namespace
} // namespace culvert::test
