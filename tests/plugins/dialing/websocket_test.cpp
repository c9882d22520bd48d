// WebSocket's frames and upgrade, and the stream that is made of them.

#include "support/loop_test.hpp"
#include "support/setup.hpp"
#include "transport-websocket/frames.hpp"
#include "transport-websocket/upgrade.hpp"

#include <gmock/gmock.h>

namespace culvert::test {
namespace {

using websocket::decoder;
using websocket::opcode;
using optional_key = std::optional<websocket::mask_key>;

constexpr websocket::mask_key sample_key{'\x37', '\xfa', '\x21', '\x3d'};

std::string framed(opcode kind, std::string payload, const optional_key& key = {}) {
    for (std::size_t at = 0; key && at < payload.size(); ++at) {
        payload[at] = static_cast<char>(payload[at] ^ key->at(at % 4));
    }
    return std::string(websocket::frame_header(kind, payload.size(), key).bytes()) + payload;
}

std::string decoded(decoder& reading, std::string bytes) {
    bytes.resize(reading.decode(bytes));
    return bytes;
}

TEST(websocket_frames, match_the_examples_of_the_rfc) {
    EXPECT_EQ(framed(opcode::text, "Hello", sample_key), from_hex("8185 37fa213d 7f9f4d5158"));
    EXPECT_TRUE(framed(opcode::binary, noise(256)).starts_with(from_hex("827e 0100")));
    EXPECT_TRUE(
        framed(opcode::binary, noise(65536)).starts_with(from_hex("827f 0000000000010000")));
    decoder reading(false);
    EXPECT_EQ(decoded(reading, from_hex("0103 48656c 8002 6c6f")), "Hello");
}

TEST(websocket_frames, decode_wherever_they_are_split) {
    for (const auto& key : {optional_key(), optional_key(sample_key)}) {
        const auto bytes = framed(opcode::text, "\xff", key) + framed(opcode::binary, "", key) +
                           framed(opcode::ping, "there?", key) + framed(opcode::pong, "x", key) +
                           framed(opcode::binary, noise(301), key) +
                           framed(opcode::close, "\x03\xe8", key) + "dropped";
        for (std::size_t split = 0; split <= bytes.size(); ++split) {
            decoder reading(key.has_value());
            auto data = decoded(reading, bytes.substr(0, split));
            data += decoded(reading, bytes.substr(split));
            ASSERT_TRUE(same_bytes(data, "\xff" + noise(301))) << split;
            ASSERT_EQ(reading.take_ping(), "there?");
            ASSERT_TRUE(reading.has_ended() && reading.fault().empty());
        }
    }
}

TEST(websocket_frames, with_a_long_length_decode_byte_by_byte) {
    decoder reading(true);
    std::string data;
    for (const char byte : framed(opcode::binary, noise(70'000), sample_key)) {
        data += decoded(reading, {byte});
    }
    EXPECT_TRUE(same_bytes(data, noise(70'000)));
}

TEST(websocket_frames, that_break_a_rule_end_the_stream) {
    for (const auto* bad :
         {"c200", "8300", "8b00", "828000000000", "897e007e", "0900", "880203e9", "880103"}) {
        decoder reading(false);
        EXPECT_EQ(decoded(reading, from_hex(std::string("820161") + bad + "820162")), "a") << bad;
        EXPECT_NE(reading.fault(), "") << bad;
    }
    decoder on_a_server(true);
    EXPECT_EQ(decoded(on_a_server, framed(opcode::binary, "bare")), "");
    EXPECT_NE(on_a_server.fault(), "");
}

constexpr std::string_view sample_nonce = "dGhlIHNhbXBsZSBub25jZQ==";

std::string upgrade_request(const std::string& host = "127.0.0.1:7000",
                            const std::string& more = {}, const std::string& origin = {}) {
    return websocket::with_key("GET /~!frp HTTP/1.1\r\nHost: " + host + "\r\nOrigin: http://" +
                                   (origin.empty() ? host : origin) + "\r\n" + more +
                                   "Upgrade: WebSocket\r\nConnection: keep-alive, upgrade\r\n"
                                   "Sec-WebSocket-Version: 13\r\n",
                               sample_nonce);
}

TEST(a_websocket_upgrade, is_accepted_for_its_own_key_and_path_only) {
    const auto judged = websocket::judge(upgrade_request(), "/~!frp");
    EXPECT_THAT(judged.response, ::testing::HasSubstr("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
    EXPECT_EQ(websocket::objection_to(judged.response, sample_nonce), "");
    EXPECT_NE(websocket::objection_to(judged.response, "another"), "");
    EXPECT_THAT(websocket::judge(upgrade_request(), "/other").response,
                ::testing::HasSubstr(" 404 "));
    EXPECT_THAT(websocket::judge("GET / HTTP/1.1\r\nHost: a\r\n\r\n", "/").response,
                ::testing::HasSubstr(" 426 "));
}

TEST(a_websocket_upgrade, counts_as_forwarded_at_any_sign_of_a_go_between) {
    const auto is_forwarded = [](const std::string& request) {
        return websocket::judge(request, "/~!frp").is_forwarded;
    };
    for (const auto* here : {"127.0.0.1:7000", "localhost", "[::1]:7000"}) {
        EXPECT_FALSE(is_forwarded(upgrade_request(here))) << here;
    }
    EXPECT_TRUE(is_forwarded(upgrade_request("tunnel.test")));
    EXPECT_TRUE(is_forwarded(upgrade_request("localhost", "x-forwarded-for: 127.0.0.1\r\n")));
    EXPECT_TRUE(is_forwarded(upgrade_request("localhost", "", "page.test")));
}

class a_websocket : public loop_test {
protected:
    static stream wrapped(culvert_side side, stream lower) {
        return load_setup(side)->layer_for("websocket").wrap(std::move(lower));
    }

    /// `far` is the raw other end of a server's stream, and has sent `bytes`.
    void serve(const std::string& bytes) {
        auto ends = memory_pair({});
        near.emplace(wrapped(CULVERT_SERVER, std::move(ends.near)));
        far.emplace(std::move(ends.far));
        far->send(bytes);
        settle();
    }

    part<talker> near;
    part<talker> far;
};

TEST_F(a_websocket, carries_bytes_both_ways_to_a_good_end) {
    auto ends = socket_pair();
    near.emplace(wrapped(CULVERT_SERVER, std::move(ends.near)));
    far.emplace(wrapped(CULVERT_CLIENT, std::move(ends.far)));
    EXPECT_TRUE(carries_both_ways(*near, *far, 4 * mib));
}

TEST_F(a_websocket, answers_a_ping_that_comes_with_the_request) {
    serve(upgrade_request() + framed(opcode::ping, "hi", sample_key) +
          framed(opcode::text, "data", sample_key));
    EXPECT_EQ(near->received(), "data");
    EXPECT_TRUE(far->received().ends_with("\r\n\r\n" + framed(opcode::pong, "hi")));
}

TEST_F(a_websocket, is_cut_by_an_end_without_a_close_frame) {
    serve(upgrade_request());
    far->shutdown();
    settle();
    EXPECT_TRUE(near->cut());
}

TEST_F(a_websocket, refuses_an_endless_head) {
    serve("GET /" + std::string(16 * kib, 'x'));
    EXPECT_THAT(near->line().why_cut(), ::testing::HasSubstr("16 KiB"));
}

} // namespace
} // namespace culvert::test
