// KCP on a simulated link: what arrives, how fast, and at what cost to the link.

#include "simulation.hpp"

namespace kcp::test {
namespace {

using culvert::test::kib;
using culvert::test::mib;
using culvert::test::noise;
using culvert::test::same_bytes;

void expect_all_arrives_both_ways(const link_traits& link) {
    simulation both(link);
    both.near.to_send = noise(300 * kib, 1);
    both.far.to_send = noise(200 * kib, 2);
    both.run_until([&] {
        for (auto* end : {&both.near, &both.far}) {
            if (end->written == end->to_send.size()) {
                end->line.shutdown();
            }
        }
        return both.near.line.incoming().has_ended() && both.far.line.incoming().has_ended();
    });
    EXPECT_TRUE(both.far.line.incoming().has_ended() && both.near.line.incoming().has_ended());
    EXPECT_TRUE(same_bytes(both.far.received, both.near.to_send));
    EXPECT_TRUE(same_bytes(both.near.received, both.far.to_send));
}

TEST(kcp_connection, delivers_through_loss_duplication_and_reordering) {
    for (unsigned seed = 1; seed <= 40; ++seed) {
        SCOPED_TRACE(seed);
        expect_all_arrives_both_ways({.round_trip = 1ms * (1 + (seed * 37 % 150)),
                                      .megabits = 1.0 + (seed * 13 % 100),
                                      .loss = 0.06 * (seed % 6),
                                      .duplication = 0.1 * (seed % 3),
                                      .jitter = 10ms * (seed % 4),
                                      .seed = seed});
    }
}

TEST(kcp_connection, numbers_wrap) {
    for (const std::int64_t wrap : {std::int64_t{1} << 31, std::int64_t{1} << 32}) {
        expect_all_arrives_both_ways({.round_trip = 400ms,
                                      .loss = 0.1,
                                      .duplication = 0.1,
                                      .jitter = 20ms,
                                      .first_number = wrap - 130});
    }
}

TEST(kcp_connection, sends_at_once_and_is_all_but_silent_when_idle) {
    simulation both({.round_trip = 2ms});
    both.run_for(2s);
    EXPECT_LT(both.transfer(100), 1100us);
    both.run_for(20s);
    const auto before = both.near.datagrams;
    both.run_for(100s);
    EXPECT_LE(both.near.datagrams - before, 42);
    EXPECT_EQ(both.near.line.state(), health::open);
}

TEST(kcp_connection, fills_a_long_lossy_link_without_parity) {
    simulation both({.round_trip = 100ms, .megabits = 100, .queue = 100ms, .loss = 0.02});
    both.megabits_in(2s);
    EXPECT_GT(both.megabits_in(4s), 88);
    EXPECT_EQ(both.near.parity_datagrams, 0);
}

TEST(kcp_connection, does_not_flood_a_slow_link) {
    for (const double megabits : {0.256, 2.0, 20.0}) {
        SCOPED_TRACE(megabits);
        simulation both({.round_trip = 80ms, .megabits = megabits, .queue = 5s});
        both.megabits_in(8s);
        for (int step = 0; step < 6; ++step) {
            EXPECT_GT(both.megabits_in(2s), megabits * 0.85);
            EXPECT_LT(both.near.last_wait, megabits < 1 ? 300ms : 60ms);
        }
        EXPECT_LT(both.near.bytes_on_link, both.near.written * 11 / 10);
    }
}

TEST(kcp_connection, follows_a_change_of_the_rate) {
    simulation both({.round_trip = 40ms, .megabits = 20, .queue = 40ms});
    both.megabits_in(2s);
    both.near.link.megabits = 2;
    both.megabits_in(4s);
    const auto overflows = both.near.overflows;
    EXPECT_GT(both.megabits_in(2s), 1.7);
    EXPECT_LT(both.near.overflows - overflows, 10);
    both.near.link.megabits = 20;
    both.megabits_in(5s);
    EXPECT_GT(both.megabits_in(1s), 17);
}

TEST(kcp_connection, parity_spares_messages_a_second_trip_only_where_there_is_loss) {
    for (const double loss : {0.0, 0.05}) {
        simulation both({.round_trip = 200ms, .loss = loss});
        int late = 0;
        for (int message = 0; message < 400; ++message) {
            late += both.transfer(500) > 200ms && message >= 100 ? 1 : 0;
            both.run_for(300ms);
        }
        EXPECT_LE(late, 6); // Of about 15 that are lost.
        EXPECT_EQ(both.near.parity_datagrams > 0, loss > 0);
    }
}

TEST(kcp_connection, a_stalled_reader_stops_the_writer_and_nothing_is_lost) {
    simulation both({.loss = 0.05});
    both.far.reads = false;
    both.near.to_send = noise(2 * mib);
    both.run_for(2min);
    EXPECT_LT(both.near.written, 256 * kib);
    both.far.reads = true;
    EXPECT_LT(both.transfer(0), 8s);
    EXPECT_TRUE(same_bytes(both.far.received, both.near.to_send));
}

TEST(kcp_connection, goes_on_soon_after_an_outage_and_gives_up_on_a_long_one) {
    simulation both({});
    both.megabits_in(1s);
    both.near.link.loss = both.far.link.loss = 1;
    both.run_for(1s);
    const auto before = both.near.datagrams;
    both.run_for(20s);
    EXPECT_LT(both.near.datagrams - before, 50);
    both.near.link.loss = both.far.link.loss = 0;
    both.run_for(1500ms);
    EXPECT_GT(both.megabits_in(500ms), 80);

    both.near.link.loss = both.far.link.loss = 1;
    const auto took = both.run_until([&] { return both.near.line.state() == health::silent; });
    EXPECT_LT(std::chrono::abs(took - silence_limit), 100ms);
}

TEST(kcp_connection, a_cut_is_not_an_end) {
    simulation both({});
    both.transfer(10);
    both.run_for(100ms);
    both.near.line.leave(true, both.now);
    both.run_for(11ms);
    EXPECT_EQ(both.far.line.state(), health::reset);
    EXPECT_FALSE(both.far.line.incoming().has_ended());
}

TEST(kcp_connection, a_peer_that_awaits_the_first_segment_again_has_restarted) {
    simulation both({});
    both.transfer(10);
    both.run_for(100ms);
    std::string fresh(header_size, '\0');
    segment{.conversation = 7, .kind = command::window, .window = 1024}.write_header(fresh.data());
    both.near.line.receive(fresh, both.now);
    EXPECT_EQ(both.near.line.state(), health::open) << "it may only have been overtaken";
    both.run_for(2s);
    both.near.line.receive(fresh, both.now);
    EXPECT_EQ(both.near.line.state(), health::forgotten);
}

TEST(kcp_connection, survives_mangled_datagrams) {
    std::mt19937 dice(1); // NOLINT(*-msc*,*-random-generator-seed): the same on every run.
    for (unsigned seed = 1; seed <= 20; ++seed) {
        simulation both({.round_trip = 50ms, .loss = 0.1, .seed = seed});
        const auto mangle = [&] {
            both.near.to_send.append(dice() % 300, 'x');
            for (auto* end : {&both.near, &both.far}) {
                if (!end->on_the_way.empty()) {
                    auto& bytes = end->on_the_way.begin()->second;
                    bytes[dice() % std::min<std::size_t>(bytes.size(), 40)] =
                        static_cast<char>(dice());
                    bytes.resize(dice() % 8 == 0 ? 1 + (dice() % bytes.size()) : bytes.size());
                }
            }
            return false;
        };
        both.run_until(mangle, 3s);
        EXPECT_LE(both.far.received.size(), both.near.bytes_on_link);
    }
}

} // namespace
} // namespace kcp::test
