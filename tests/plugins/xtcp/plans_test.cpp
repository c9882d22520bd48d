// NAT classes, the choice of a tactic, and the probes that follow from it.

#include "places.hpp"
#include "schedule.hpp"
#include "tactics.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace xtcp {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr auto owner_ip = "192.0.2.1";
constexpr auto visitor_ip = "192.0.2.2";

std::vector<int> modes_for(const whereabouts& owner, const whereabouts& visitor) {
    std::vector<int> modes;
    for (const auto& each : tactics_for({owner, visitor})) {
        if (modes.empty() || modes.back() != each.mode) {
            modes.push_back(each.mode);
        }
    }
    return modes;
}

whereabouts any_end(const std::string& ip) {
    const int first = *rc::gen::element(1, 3, 30000, 65533, 65535);
    return seen_at(ip, first, std::clamp(first + *rc::gen::element(0, 1, -2, 5, 6, 900), 1, 65535));
}

TEST(nat_classes, follow_from_two_mapped_addresses) {
    EXPECT_EQ(classify(easy(owner_ip)).behavior(), "BehaviorNoChange");
    EXPECT_TRUE(classify(seen_at(owner_ip, 15, 10)).is_regular());
    EXPECT_FALSE(classify(seen_at(owner_ip, 10, 16)).is_regular());
    const auto moving = classify({.mapped = {place("192.0.2.1:1"), place("192.0.2.2:2")}});
    EXPECT_EQ(moving.behavior(), "BehaviorBothChanged");
    EXPECT_TRUE(moving.is_hard() && !moving.is_regular());
    EXPECT_TRUE(classify(easy("192.168.0.2")).is_public);
}

TEST(tactics, come_in_frps_order_of_modes) {
    EXPECT_THAT(modes_for(easy(owner_ip), easy(visitor_ip)), ElementsAre(0));
    EXPECT_THAT(modes_for(easy(owner_ip), regular(visitor_ip)), ElementsAre(1, 2, 0));
    EXPECT_THAT(modes_for(irregular(owner_ip), easy(visitor_ip)), ElementsAre(2, 1, 0));
    EXPECT_THAT(modes_for(regular(owner_ip), regular(visitor_ip)), ElementsAre(3, 4));
    EXPECT_THAT(modes_for(irregular(owner_ip), regular(visitor_ip)), ElementsAre(4));
    EXPECT_THAT(modes_for(irregular(owner_ip), irregular(visitor_ip)), ElementsAre(0, 1, 3));
}

TEST(tactics, mode_4_has_the_regular_end_guess_at_the_others_many_sockets) {
    const pair_of_ends ends{irregular(owner_ip), regular(visitor_ip)};
    const auto first = tactics_for(ends).front();
    const auto owner = orders_for(first, ends, true);
    const auto visitor = orders_for(first, ends, false);
    EXPECT_EQ(std::tuple(visitor.sends, visitor.random_ports, visitor.delay, visitor.patience),
              std::tuple(true, 1000, 3s, 35s));
    EXPECT_EQ(std::tuple(owner.sends, owner.extra_sockets, owner.ttl, owner.patience),
              std::tuple(false, 256, 7, 38s));
    EXPECT_EQ(std::pair(owner.ports.at(0).first, owner.ports.at(0).last),
              (std::pair<std::uint16_t, std::uint16_t>(4999, 5003)));
}

TEST(tactics, one_that_fails_gives_way_and_one_that_works_stays) {
    history seen(1h);
    const pair_of_ends ends{easy(owner_ip), easy(visitor_ip)};
    const history::instant now;
    EXPECT_EQ(seen.choose(ends, now).index, 0U);
    seen.reward(seen.choose(ends, now));
    EXPECT_EQ(seen.choose(ends, now + 1h).index, 1U);
    EXPECT_EQ(seen.choose(ends, now + 3h).index, 0U) << "it was forgotten";
    EXPECT_FALSE(seen.choose({easy("192.168.0.2"), easy(visitor_ip)}, now + 3h).chosen.owner_sends)
        << "a public end receives";
}

TEST(tactics, the_history_is_bounded) {
    history seen(1h);
    pair_of_ends ends{easy(owner_ip), easy(visitor_ip)};
    for (std::size_t count = 0; count < history::most_pairs + 10; ++count) {
        ends.owner.mapped[0].ip[14] = static_cast<std::uint8_t>(count >> 8U);
        ends.owner.mapped[0].ip[15] = static_cast<std::uint8_t>(count);
        std::ignore = seen.choose(ends, {});
    }
    EXPECT_EQ(seen.size(), history::most_pairs);
}

TEST(schedules, every_tactic_has_one_sender_survives_the_wire_and_aims_only_at_the_peer) {
    EXPECT_TRUE(rc::check([] {
        const pair_of_ends ends{any_end(owner_ip), any_end(visitor_ip),
                                *rc::gen::arbitrary<bool>()};
        const auto tactics = tactics_for(ends);
        const auto& chosen = tactics.at(*rc::gen::inRange<std::size_t>(0, tactics.size()));
        const auto given = orders_for(chosen, ends, true);
        RC_ASSERT(given.sends != orders_for(chosen, ends, false).sends);

        const auto sent = encode(nat_hole_resp{.peer = ends.visitor, .given = given});
        RC_ASSERT(encode(decode<nat_hole_resp>(sent).value()) == sent);

        const auto shots =
            schedule_for(given, ends.owner, ends.visitor, *rc::gen::arbitrary<unsigned>());
        RC_ASSERT(!shots.empty() && std::ranges::is_sorted(shots, {}, &shot::at));
        RC_ASSERT(shots.front().at == given.delay &&
                  shots.back().at < given.delay + given.patience);
        RC_ASSERT(std::ranges::all_of(shots, [&](const shot& each) {
            const bool is_for_peer =
                culvert::same_ip(each.to, ends.visitor.mapped[0]) ||
                (given.sends && same_address(each.to, ends.visitor.assisted[0]));
            return is_for_peer && each.to.port != 0 &&
                   std::cmp_less_equal(each.socket, given.extra_sockets);
        }));
    }));
}

/// The pairs of ports, the owner's first, that an end's NAT uses up if it counts on by one.
std::set<std::pair<int, int>> flows_of(const tactic& chosen, const pair_of_ends& ends, bool owner) {
    const auto& own = owner ? ends.owner : ends.visitor;
    const auto& peer = owner ? ends.visitor : ends.owner;
    std::map<int, int> port_toward;
    std::set<std::pair<int, int>> flows;
    for (const auto& each : schedule_for(orders_for(chosen, ends, owner), own, peer, 1)) {
        const int next = own.mapped.back().port + 1 + static_cast<int>(port_toward.size());
        const int from = port_toward.emplace(each.to.port, next).first->second;
        flows.insert(owner ? std::pair<int, int>(from, each.to.port)
                           : std::pair<int, int>(each.to.port, from));
    }
    return flows;
}

TEST(schedules, two_culverts_behind_counting_nats_use_up_ports_that_fit) {
    const pair_of_ends ends{regular(owner_ip), seen_at(visitor_ip, 900, 901), true};
    const auto first = tactics_for(ends).front();
    EXPECT_THAT(flows_of(first, ends, true), testing::IsSupersetOf(flows_of(first, ends, false)));
}

TEST(schedules, ipv6_goes_first_if_both_have_it) {
    auto own = easy(owner_ip);
    auto peer = easy(visitor_ip);
    peer.assisted.push_back(place("[2001:db8::2]:4000"));
    const auto to_ipv4 = [](const shot& each) { return culvert::is_v4(each.to); };
    EXPECT_TRUE(std::ranges::all_of(schedule_for({.sends = true}, own, peer, 1), to_ipv4));
    own.assisted.push_back(place("[2001:db8::1]:4000"));
    const auto shots = schedule_for({.sends = true}, own, peer, 1);
    EXPECT_FALSE(to_ipv4(shots.front()));
    EXPECT_EQ(std::ranges::find_if(shots, to_ipv4)->at, ipv6_head_start);
}

TEST(schedules, are_bounded_whatever_the_orders) {
    const orders greedy{.ports = {{1, 32}, {101, 132}}, .extra_sockets = 256};
    EXPECT_EQ(schedule_for(greedy, {}, easy(visitor_ip), 1).size(), most_shots);
}

} // namespace
} // namespace xtcp
