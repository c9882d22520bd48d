#include "io/relay.hpp"
#include "io/socket.hpp"
#include "support/loop_test.hpp"

#include <rapidcheck.h>

#include <unistd.h>

namespace culvert::test {
namespace {

/// user <-> outer stream <-> relay <-> tunnel stream <-> service
class relay_fixture : public loop_test {
protected:
    ~relay_fixture() override {
        user.reset();
        service.reset();
        EXPECT_TRUE(relay_is_gone());
    }

    void connect(stream_pair outer, stream_pair tunnel,
                 io::tunnel_end meaning = io::tunnel_end::half_close) {
        user.emplace(std::move(outer.far));
        service.emplace(std::move(tunnel.far));
        counted->on_cut = [this](std::string_view reason) { cuts.emplace_back(reason); };
        io::relay(std::move(outer.near), std::move(tunnel.near), meaning, counted);
    }

    ::testing::AssertionResult relay_is_gone() {
        return run_until([&] { return counted->open_connections == 0; });
    }

    std::shared_ptr<io::traffic> counted = std::make_shared<io::traffic>();
    std::vector<std::string> cuts;
    part<talker> user;
    part<talker> service;
};

enum class medium : std::uint8_t { plain, lends_bytes, lends_room, lends_both, socket };

std::string name_of_media(const ::testing::TestParamInfo<std::tuple<medium, medium>>& media) {
    const std::array<std::string, 5> names{"plain", "bytes", "room", "both", "socket"};
    const auto [outer, tunnel] = media.param;
    return names.at(static_cast<std::size_t>(outer)) + "_" +
           names.at(static_cast<std::size_t>(tunnel));
}

class relay_test : public relay_fixture,
                   public ::testing::WithParamInterface<std::tuple<medium, medium>> {
protected:
    void start(io::tunnel_end meaning = io::tunnel_end::half_close) {
        connect(pair_of(std::get<0>(GetParam())), pair_of(std::get<1>(GetParam())), meaning);
    }

private:
    stream_pair pair_of(medium kind) {
        if (kind == medium::socket) {
            return socket_pair();
        }
        return memory_pair(
            {.lends_bytes = kind == medium::lends_bytes || kind == medium::lends_both,
             .lends_room = kind == medium::lends_room || kind == medium::lends_both});
    }
};

// Each way of moving a chunk, in each direction. The property below mixes them freely.
INSTANTIATE_TEST_SUITE_P(over, relay_test,
                         ::testing::Values(std::tuple(medium::plain, medium::plain),
                                           std::tuple(medium::lends_bytes, medium::lends_bytes),
                                           std::tuple(medium::lends_room, medium::lends_room),
                                           std::tuple(medium::socket, medium::lends_both),
                                           std::tuple(medium::socket, medium::socket)),
                         name_of_media);

TEST_P(relay_test, carries_bulk_both_ways_and_then_frees_everything) {
    start();
    EXPECT_TRUE(carries_both_ways(*user, *service, 4 * mib));
    ASSERT_TRUE(relay_is_gone());
    EXPECT_EQ(open_memory_streams() + io::socket::count(), 2U) << "only the test's own ends";
    EXPECT_EQ(counted->bytes_to_tunnel, 4 * mib);
    EXPECT_EQ(counted->bytes_from_tunnel, 4 * mib);
    EXPECT_TRUE(cuts.empty());
}

TEST_P(relay_test, a_user_who_has_shut_down_still_gets_the_reply) {
    start();
    user->send("question");
    user->shutdown();
    ASSERT_TRUE(run_until([&] { return service->ended(); }));
    EXPECT_EQ(service->received(), "question");
    service->send("answer");
    service->shutdown();
    ASSERT_TRUE(run_until([&] { return user->ended(); }));
    EXPECT_EQ(user->received(), "answer");
}

TEST_P(relay_test, a_user_may_send_on_after_the_service_has_shut_down) {
    start();
    service->shutdown();
    ASSERT_TRUE(run_until([&] { return user->ended(); }));
    user->send("more");
    EXPECT_TRUE(run_until([&] { return service->received() == "more"; }));
}

TEST_P(relay_test, a_full_close_delivers_the_reply_and_ends_both_sides) {
    start(io::tunnel_end::full_close);
    const auto reply = noise(mib);
    service->send(reply);
    service->shutdown();
    ASSERT_TRUE(run_until([&] { return user->ended() && service->ended(); }));
    EXPECT_TRUE(same_bytes(user->received(), reply));
    EXPECT_TRUE(relay_is_gone());
}

TEST_P(relay_test, a_reset_of_the_tunnel_reaches_the_user_as_a_reset) {
    start(io::tunnel_end::full_close);
    const auto part = noise(mib);
    service->send(part);
    ASSERT_TRUE(run_until([&] { return user->received().size() == part.size(); }));
    service->line().reset();
    ASSERT_TRUE(run_until([&] { return user->done(); }));
    EXPECT_FALSE(user->ended());
    ASSERT_EQ(cuts.size(), 1U);
    EXPECT_NE(cuts.front(), "");
}

TEST_P(relay_test, a_reset_gets_through_while_the_other_side_is_stalled) {
    start();
    service->stop_reading();
    user->send(noise(8 * mib));
    ASSERT_TRUE(run_until([&] { return counted->bytes_to_tunnel > 0; }));
    user->line().reset();
    ASSERT_TRUE(relay_is_gone());
    service->resume_reading();
    ASSERT_TRUE(run_until([&] { return service->done(); }));
    settle();
    EXPECT_FALSE(service->ended());
}

TEST_P(relay_test, counts_while_it_runs) {
    start();
    user->send("12345");
    service->send("123");
    ASSERT_TRUE(
        run_until([&] { return !user->received().empty() && !service->received().empty(); }));
    EXPECT_EQ(counted->bytes_to_tunnel, 5U);
    EXPECT_EQ(counted->bytes_from_tunnel, 3U);
    EXPECT_EQ(counted->open_connections, 1U);
    EXPECT_EQ(counted->total_connections, 1U);
}

using memory_relay_test = relay_fixture;

stream_shape any_shape() {
    const auto size = rc::gen::inRange<std::size_t>(1, 600);
    return {.capacity = *size,
            .splits = *rc::gen::container<std::vector<std::size_t>>(size),
            .lends_bytes = *rc::gen::arbitrary<bool>(),
            .lends_room = *rc::gen::arbitrary<bool>()};
}

TEST_F(memory_relay_test, bytes_arrive_whole_under_any_split_backpressure_and_lending) {
    EXPECT_TRUE(rc::check([&] {
        const auto outer = any_shape();
        const auto tunnel = any_shape();
        connect(memory_pair(outer), memory_pair(tunnel));
        const bool whole =
            carries_both_ways(*user, *service, *rc::gen::inRange<std::size_t>(0, 3000));
        RC_ASSERT(whole);
    }));
}

TEST_F(memory_relay_test, a_stalled_reader_stops_its_sender_and_not_the_other_direction) {
    connect(memory_pair(), memory_pair());
    const auto upload = noise(8 * mib);
    service->stop_reading();
    user->send(upload);
    service->send("still here");
    settle();
    EXPECT_LT(user->sent(), 2 * mib);
    EXPECT_EQ(user->received(), "still here");

    service->resume_reading();
    settle();
    EXPECT_TRUE(same_bytes(service->received(), upload));
}

TEST_F(memory_relay_test, what_came_before_a_cut_is_passed_on) {
    auto tunnel = memory_pair();
    ASSERT_EQ(tunnel.far.write("last words"), 10);
    tunnel.far.reset();
    auto outer = memory_pair();
    const talker listener(std::move(outer.far));
    io::relay(std::move(outer.near), std::move(tunnel.near), io::tunnel_end::half_close, nullptr);
    settle();
    EXPECT_EQ(listener.received(), "last words");
    EXPECT_TRUE(listener.cut());
    EXPECT_FALSE(listener.ended());
}

using socket_relay_test = relay_fixture;

TEST_F(socket_relay_test, urgent_data_does_not_stop_a_bulk_transfer) {
    auto outer = socket_pair();
    const auto raw = io::socket::from(outer.far.raw())->detach();
    outer.far =
        io::socket::adopt(io::descriptor(::dup(raw.get())), {}, io::socket::state::connected);
    connect(std::move(outer), socket_pair());

    const auto bulk = noise(mib);
    user->send(bulk);
    ASSERT_TRUE(run_until([&] { return service->received().size() == bulk.size(); }));
    ASSERT_EQ(::send(raw.get(), "!", 1, MSG_OOB), 1);
    user->send("the rest");
    user->shutdown();
    ASSERT_TRUE(run_until([&] { return service->done(); }));
    EXPECT_TRUE(service->received().ends_with("the rest"));
}

} // namespace
} // namespace culvert::test
