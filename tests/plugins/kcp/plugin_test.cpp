// The plugin on real sockets, found as another plugin would find it.

#include "plugin/lookup.hpp"
#include "support/loop_test.hpp"
#include "support/setup.hpp"

#include <culvert/lookup.hpp>
#include <culvert/transport.hpp>

namespace culvert::test {
namespace {

class kcp_plugin : public loop_test {
protected:
    kcp_plugin() {
        plugin::offer_for_lookup(
            {tools->shared_configuration(), &tools->configuration().plugins()});
    }

    /// Null, with the reason in `refusal`, if there is none.
    const culvert_transport* transport_named(std::string_view name) {
        std::optional<const culvert_transport*> found;
        held = look_up<culvert_transport>(CULVERT_TRANSPORT_ID, name,
                                          [&](const auto* table, std::string_view reason) {
                                              found = table;
                                              refusal = reason;
                                          });
        EXPECT_TRUE(run_until([&] { return found.has_value(); }));
        return found.value_or(nullptr);
    }

    stream_pair on_handed_sockets() {
        const auto* const kcp = transport_named("kcp");
        udp_socket one({.host = "127.0.0.1"});
        udp_socket other({.host = "127.0.0.1"});
        const std::array places{one.local(), other.local()};
        const auto adopt = [&](culvert_side side, udp_socket& given, address peer, stream& into) {
            const outcome_handler keep = [&](stream made, auto) { into = std::move(made); };
            return receive_streams(keep, [&](culvert_on_outcome deliver, void* context) {
                return checked(kcp->adopt, tools->config().raw(), side, given.release().release(),
                               &peer, deliver, context);
            });
        };
        stream_pair ends;
        const auto dialing = adopt(CULVERT_CLIENT, one, places[1], ends.near);
        const auto accepting = adopt(CULVERT_SERVER, other, places[0], ends.far);
        EXPECT_TRUE(run_until([&] { return ends.near && ends.far; }));
        return ends;
    }

    std::shared_ptr<const session::setup> tools = load_setup(CULVERT_CLIENT, "");
    handle held;
    std::string refusal;
};

TEST_F(kcp_plugin, runs_on_sockets_that_are_handed_to_it) {
    auto ends = on_handed_sockets();
    talker near(std::move(ends.near));
    talker far(std::move(ends.far));
    EXPECT_TRUE(carries_both_ways(near, far, mib));
}

TEST_F(kcp_plugin, a_reset_reaches_the_peer_and_strangers_do_not) {
    auto ends = on_handed_sockets();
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
