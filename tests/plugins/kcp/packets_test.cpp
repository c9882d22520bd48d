// Repair by parity, and the gate that strangers meet.

#include "gate.hpp"
#include "repair.hpp"
#include "support/bytes.hpp"

#include <bitset>

namespace kcp::test {
namespace {

struct coded_group {
    /// Numbered from `first`, which kcp-go leaves out of step after a pause.
    explicit coded_group(std::uint32_t first) {
        parity_maker maker;
        for (std::size_t index = 0; index < data_shards; ++index) {
            contents.push_back(culvert::test::noise(24 + (index * 577 % 1327), index + 1));
            maker.add(packets.emplace_back(std::string(repair_header_size, 0) + contents.back()));
        }
        maker.finish([&](std::string_view packet) { packets.emplace_back(packet); });
        for (auto& packet : packets) {
            culvert::store_little<std::uint32_t>(packet.data(), first++);
        }
    }

    /// What a receiver has in the end, in order.
    [[nodiscard]] std::vector<std::string> without(std::bitset<13> lost) const {
        repairer repair;
        std::vector<std::string> got;
        const auto keep = [&](std::string_view segments) { got.emplace_back(segments); };
        for (std::size_t index = 0; index < packets.size(); ++index) {
            if (!lost[index]) {
                keep(segments_in(packets[index]));
                repair.add(packets[index], keep);
            }
        }
        std::erase(got, "");
        std::ranges::sort(got);
        return got;
    }

    std::vector<std::string> contents;
    std::vector<std::string> packets;
};

TEST(kcp_repair, rebuilds_all_that_it_can_place_and_never_wrong_bytes) {
    for (const std::uint32_t first : {0U, 10U, 40U}) {
        const coded_group group(first);
        const auto all = group.without({});
        ASSERT_EQ(all.size(), data_shards);
        for (unsigned long bits = 0; bits < 1U << 13U; ++bits) {
            const std::bitset<13> lost(bits);
            if (lost.count() <= 4) {
                const auto got = group.without(lost);
                EXPECT_TRUE(std::ranges::includes(all, got)) << lost;
                const bool shows_its_place = !lost[10] && (!lost[9] || !lost[12]);
                EXPECT_TRUE(got == all || lost.count() > 3 || !shows_its_place) << lost;
            }
        }
    }
}

class kcp_gate : public ::testing::Test {
protected:
    gate::decision offer(const segment& sent, std::string_view origin = "here") const {
        std::string datagram(header_size, '\0');
        sent.write_header(datagram.data());
        return door.decide(datagram, origin, now);
    }

    static segment answer_in(const gate::decision& made) {
        std::string_view packet(made.answer.data(), made.answer.size());
        return take_segment(packet).value_or(segment{});
    }

    gate door{"secret"};
    instant now = instant() + 1h;
};

TEST_F(kcp_gate, admits_only_who_has_seen_its_challenge_lately) {
    const auto asked = offer({.conversation = 5, .kind = command::probe});
    ASSERT_EQ(asked.what, gate::verdict::challenge);
    auto proof = answer_in(asked);
    proof.kind = command::ack;
    now += 10s;
    EXPECT_EQ(offer(proof).what, gate::verdict::admit);
    EXPECT_EQ(offer(proof, "elsewhere").what, gate::verdict::challenge);
    auto other = proof;
    ++other.conversation;
    EXPECT_EQ(offer(other).what, gate::verdict::challenge);
    now += 10s;
    EXPECT_EQ(offer(proof).what, gate::verdict::challenge);
}

TEST_F(kcp_gate, disowns_an_old_connection_and_never_answers_an_answer) {
    const auto old = offer({.kind = command::push, .number = 9, .awaited = 4});
    EXPECT_EQ(old.what, gate::verdict::disown);
    EXPECT_EQ(offer(answer_in(old)).what, gate::verdict::ignore);
    EXPECT_EQ(offer(answer_in(offer({.kind = command::push}))).what, gate::verdict::ignore);
}

TEST_F(kcp_gate, ignores_noise_and_what_is_shorter_than_its_answer) {
    std::string probe(header_size, '\0');
    segment{.kind = command::probe}.write_header(probe.data());
    for (std::size_t size = 0; size < 2000; ++size) {
        const auto junk =
            size < header_size ? probe.substr(0, size) : culvert::test::noise(size, size);
        EXPECT_EQ(door.decide(junk, "here", now).what, gate::verdict::ignore) << size;
    }
}

} // namespace
} // namespace kcp::test
