// Parity underneath QUIC, and when it is sent.

#include "loss_gauge.hpp"
#include "repair.hpp"
#include "support/bytes.hpp"

#include <rapidcheck.h>

#include <algorithm>
#include <set>

namespace culvert::quic {
namespace {

using namespace std::chrono_literals;

class quic_repair : public ::testing::Test {
protected:
    /// Packets of all lengths, some of which end with zeros.
    void make_group(std::size_t size) {
        packets.clear();
        datagrams.clear();
        for (std::size_t index = 0; index < size; ++index) {
            const auto length = 1 + (++serial * 577 % (largest_in_group - repair_overhead - 3));
            const auto packet = test::noise(length, serial) + std::string(index % 4, '\0');
            packets.insert(packet);
            maker.add(datagrams.emplace_back(packet + std::string(repair_overhead, '?')));
        }
        maker.finish([&](std::string_view parity) { datagrams.emplace_back(parity); });
    }

    std::multiset<std::string> receive(const std::vector<std::string>& arriving) {
        std::multiset<std::string> got;
        for (const auto& each : arriving) {
            EXPECT_TRUE(repairer::is_in_a_group(each));
            receiver.add(each, [&](std::string_view packet) { got.emplace(packet); });
        }
        return got;
    }

    parity_maker maker;
    repairer receiver;
    std::size_t serial = 0;
    std::multiset<std::string> packets;
    std::vector<std::string> datagrams;
};

TEST_F(quic_repair, makes_up_for_as_many_losses_as_it_has_parity_and_invents_nothing) {
    EXPECT_TRUE(rc::check([&] {
        make_group(*rc::gen::inRange<std::size_t>(1, largest_group + 1));
        const auto parity = datagrams.size() - packets.size();
        const auto lost = *rc::gen::inRange<std::size_t>(0, std::min(parity + 2, packets.size()));
        for (std::size_t count = 0; count < lost; ++count) {
            datagrams.erase(datagrams.begin() + *rc::gen::inRange(0L, std::ssize(datagrams)));
        }
        const auto got = receive(datagrams);
        RC_ASSERT(parity * 5 <= packets.size());
        RC_ASSERT(std::ranges::includes(packets, got));
        RC_ASSERT(lost > parity || got == packets);
    }));
}

TEST_F(quic_repair, is_not_misled_by_repeats_stragglers_or_early_parity) {
    make_group(largest_group);
    const auto straggler = datagrams.front();
    make_group(largest_group);
    auto arriving = datagrams;
    arriving.erase(arriving.begin(), arriving.begin() + most_parity);
    std::ranges::reverse(arriving);
    arriving.insert(arriving.begin() + 10, {straggler, datagrams.back(), arriving[9]});
    const auto got = receive(arriving);
    EXPECT_TRUE(std::ranges::includes(got, packets));
    EXPECT_EQ(got.size(), packets.size() + 2);
}

TEST_F(quic_repair, recovers_from_any_trailer) {
    make_group(1);
    for (std::size_t seed = 0; seed < 2000; ++seed) {
        const auto mark = datagrams.front().substr(datagrams.front().size() - 4);
        const std::string place{9, static_cast<char>(seed % 7), static_cast<char>(seed / 7)};
        receive({test::noise(2 + (seed % 1400), seed) += place + mark});
    }
    make_group(20);
    datagrams.erase(datagrams.begin() + 3);
    EXPECT_EQ(receive(datagrams), packets);
    EXPECT_FALSE(repairer::is_in_a_group(*packets.begin()));
}

class quic_loss_gauge : public ::testing::Test {
protected:
    void send_a_round(int lost_of_1000, std::chrono::milliseconds least,
                      std::chrono::milliseconds queue = 0ms) {
        for (int packet = 0; packet < 1000; ++packet) {
            gauge.on_packet(1452, packet < lost_of_1000 ? 0 : 1400);
        }
        now += least;
        gauge.on_round_trips(least, least + queue, now);
    }

    loss_gauge gauge;
    loss_gauge::clock::time_point now;
};

TEST_F(quic_loss_gauge, remembers_steady_loss_on_a_long_link_for_a_while) {
    for (int round = 0; round < 3; ++round) {
        EXPECT_FALSE(gauge.is_lossy(now));
        send_a_round(20, 100ms);
    }
    send_a_round(0, 100ms);
    EXPECT_TRUE(gauge.is_lossy(now + 20s));
    EXPECT_FALSE(gauge.is_lossy(now + 30s));
}

TEST_F(quic_loss_gauge, passes_over_bursts_full_queues_short_links_and_rare_losses) {
    for (int round = 0; round < 20; ++round) {
        send_a_round(round % 3 == 2 ? 0 : 300, 100ms);
    }
    for (int round = 0; round < 10; ++round) {
        send_a_round(20, 100ms, 50ms);
    }
    for (int round = 0; round < 10; ++round) {
        send_a_round(20, 5ms);
    }
    for (int round = 0; round < 10; ++round) {
        send_a_round(5, 100ms);
    }
    EXPECT_FALSE(gauge.is_lossy(now));
}

} // namespace
} // namespace culvert::quic
