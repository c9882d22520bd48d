// STUN, the NatHole messages and probes.

#include "places.hpp"
#include "secrets.hpp"
#include "stun.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace xtcp {
namespace {

using culvert::to_text;

constexpr std::string_view some_id = "twelve bytes";

std::string from_hex(std::string_view digits) {
    std::string bytes;
    for (; !digits.empty(); digits.remove_prefix(2)) {
        bytes += static_cast<char>(std::stoi(std::string(digits.substr(0, 2)), nullptr, 16));
    }
    return bytes;
}

address any_address() {
    address made{.ip = {}, .port = *rc::gen::arbitrary<std::uint16_t>()};
    std::ranges::copy(*rc::gen::arbitrary<std::array<std::uint8_t, 16>>(), std::begin(made.ip));
    if (*rc::gen::arbitrary<bool>()) {
        std::ranges::copy(culvert::v4_prefix, std::begin(made.ip));
    }
    return made;
}

TEST(stun_packets, the_mapped_addresses_of_rfc_5769_are_read) {
    const auto id = from_hex("b7e7a701bc34d686fa87dfae");
    const auto mapped_in = [&](std::string_view length, std::string_view attribute) {
        const auto reply = from_hex("0101") + from_hex(length) + from_hex("2112a442") + id +
                           from_hex("8022000b") + "test vector " + from_hex(attribute);
        return to_text(stun::read_reply(reply, id, {}).value().mapped);
    };
    EXPECT_EQ(mapped_in("001c", "002000080001a147e112a643"), "192.0.2.1:32853");
    EXPECT_EQ(mapped_in("0028", "002000140002a1470113a9faa5d3f179bc25f4b5bed2b9d9"),
              "[2001:db8:1234:5678:11:2233:4455:6677]:32853");
}

TEST(stun_packets, the_attributes_of_rfc_3489_serve_too) {
    const auto reply = from_hex("010100182112a442") + std::string(some_id) +
                       from_hex("0001000800010050c0000201"
                                "0005000800010051c0000202");
    const auto read = stun::read_reply(reply, some_id, place("192.0.2.9:1")).value();
    EXPECT_EQ(to_text(read.mapped), "192.0.2.1:80");
    EXPECT_EQ(to_text(read.other.value()), "192.0.2.2:81");
}

TEST(stun_packets, an_answer_names_the_peer_and_the_other_port_at_the_ip_that_was_asked) {
    EXPECT_TRUE(rc::check([] {
        const auto peer = any_address();
        auto asked = any_address();
        const auto answer = stun::answer(stun::request(some_id), peer, any_address(), 3479);
        const auto read = stun::read_reply(answer, some_id, asked).value();
        asked.port = 3479;
        RC_ASSERT(same_address(read.mapped, peer));
        RC_ASSERT(same_address(read.other.value(), asked));
        RC_ASSERT(!stun::read_reply(answer, "another  id.", asked));
        RC_ASSERT(stun::answer(answer, peer, asked, 1).empty());
        RC_ASSERT(!stun::read_reply(
            answer.substr(0, *rc::gen::inRange<std::size_t>(0, answer.size())), some_id, asked));
    }));
}

TEST(stun_packets, a_request_for_an_answer_from_elsewhere_gets_none) {
    const auto answer_to = [](std::string_view attribute) {
        const auto request =
            from_hex("000100082112a442") + std::string(some_id) + from_hex(attribute);
        return stun::answer(request, place("192.0.2.1:1"), place("192.0.2.2:2"), 3);
    };
    EXPECT_EQ(answer_to("0003000400000006"), "");
    EXPECT_EQ(answer_to("0003ffff00000000"), "");
    EXPECT_EQ(answer_to("0003000400000000").size(), 56U);
    EXPECT_EQ(answer_to("8022000461626364").size(), 56U);
}

TEST(nat_hole_messages, only_addresses_of_one_machine_are_taken) {
    for (const auto* text :
         {"", "192.0.2.1", "192.0.2.1:0", "192.0.2.1:65536", "192.0.2.1:1x", "name:1", "0.0.0.0:1",
          "224.0.0.1:1", "255.255.255.255:1", "[ff02::1]:1", "[::]:1", "2001:db8::1:1"}) {
        EXPECT_FALSE(parse_peer(text)) << text;
    }
    EXPECT_EQ(to_text(place("[2001:db8::1]:1")), "[2001:db8::1]:1");
}

TEST(nat_hole_messages, orders_are_read_as_frps_writes_them_and_cut_to_bounds) {
    const auto read = decode<nat_hole_resp>(R"({"sid": "s", "error": null, "unknown": [],
        "candidate_addrs": ["192.0.2.1:5", ""], "detect_behavior": {"role": "sender", "ttl": 700,
        "send_delay_ms": 3000, "read_timeout": 9000000000, "send_random_ports": 1000000,
        "listen_random_ports": -1, "candidate_ports": [{"from": 1, "to": 65535}, {"to": 7}]}})")
                          .value();
    EXPECT_EQ(read.peer.mapped.size(), 1U);
    EXPECT_TRUE(read.given.sends);
    EXPECT_EQ(read.given.delay, milliseconds(3000));
    EXPECT_EQ(read.given.patience, milliseconds(60'000));
    EXPECT_EQ(read.given.random_ports, 1000);
    EXPECT_EQ(read.given.extra_sockets, 0);
    ASSERT_EQ(read.given.ports.size(), 1U);
    EXPECT_EQ(read.given.ports[0].last, 32);
}

TEST(nat_hole_messages, a_wrong_type_is_malformed) {
    for (const auto* body : {"", "[]", R"({"pre_check": 1})", R"({"mapped_addrs": "a"})",
                             R"({"mapped_addrs": [1]})", R"({"timestamp": 1.5})"}) {
        EXPECT_FALSE(decode<nat_hole_visitor>(body)) << body;
    }
    EXPECT_EQ(encode(nat_hole_report{.sid = "s"}), R"({"sid":"s"})");
}

nat_hole_sid culvert_probe() {
    return {.transaction_id = new_id(),
            .sid = new_id(),
            .nonce = std::string(16, '0'),
            .from_culvert = true};
}

TEST(probes, open_only_under_their_key) {
    const auto probe = culvert_probe();
    const auto sealed = probe_cipher("key").seal(probe);
    EXPECT_EQ(probe_cipher("key").open(sealed).value().sid, probe.sid);
    EXPECT_FALSE(probe_cipher("other").open(sealed));
    EXPECT_FALSE(probe_cipher("key").open(sealed.substr(0, 16)));
}

TEST(probes, no_flipped_bit_passes_a_culvert_off_as_frp) {
    const probe_cipher cipher("key");
    const auto probe = culvert_probe();
    const auto sealed = cipher.seal(probe);
    for (std::size_t bit = 0; bit < 8 * sealed.size(); ++bit) {
        auto changed = sealed;
        changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << (bit % 8)));
        const auto opened = cipher.open(changed);
        EXPECT_TRUE(!opened || opened->sid != probe.sid || opened->from_culvert) << bit;
    }
}

TEST(probes, no_garbled_block_passes_a_culvert_off_as_frp) {
    const probe_cipher cipher("key");
    const auto probe = culvert_probe();
    auto wanted = framed(probe);
    wanted.replace(16, 32, R"(":"0","any bytes, as luck has it)");
    ASSERT_EQ(unframed(wanted).value().sid, probe.sid);
    ASSERT_FALSE(unframed(wanted).value().from_culvert);

    EXPECT_FALSE(probe_in(wanted));
    EXPECT_TRUE(cipher.open(cipher.seal({.transaction_id = "1", .sid = "2", .response = true})));
}

TEST(proofs, depend_on_the_key_the_role_the_connection_and_the_wishes) {
    const auto mac = [](auto... arguments) { return proof_of(arguments...).substr(1); };
    const std::set all{mac("k", true, "b", '\0'), mac("l", true, "b", '\0'),
                       mac("k", false, "b", '\0'), mac("k", true, "c", '\0'),
                       mac("k", true, "b", '\2')};
    EXPECT_EQ(all.size(), 5U);
    EXPECT_EQ(proof_of("", true, "b", '\2').size(), proof_size);
}

} // namespace
} // namespace xtcp
