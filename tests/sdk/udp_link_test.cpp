// The SDK's udp library: its two codecs, and a link on a stream that is awkward, slow or hostile.

#include "support/loop_test.hpp"

#include <culvert/address.hpp>
#include <culvert/udp/link.hpp>

#include <rapidcheck/gtest.h>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

culvert_endpoints user_at(const std::string& ip, std::uint16_t port = 53) {
    return {.source = *parse_ip(ip, port), .destination = *parse_ip("192.0.2.9", 7000)};
}

std::string frame_of(const udp::codec& format, const udp::packet& outgoing) {
    buffer frame;
    return format.encode(outgoing, frame) ? std::string(frame.bytes()) : "";
}

std::string json_message(char type, std::string_view body) {
    return type + std::string(6, '\0') + static_cast<char>(body.size() / 256) +
           static_cast<char>(body.size() % 256) + std::string(body);
}

/// A link that writes down all that it hears of.
struct link_end : pinned {
    explicit link_end(const udp::codec& format)
        : link(udp::link::role::public_end, format, {.largest_payload = 65535}, losses,
               {.on_packet = bind<&link_end::on_packet>(this),
                .on_end = bind<&link_end::on_end>(this)}) {}

    void on_packet(const udp::packet& incoming) {
        packets.push_back(to_text(incoming.user.source) + std::string(incoming.zone) + " " +
                          std::string(incoming.payload));
    }
    void on_end(std::string_view reason) { ending = reason; }

    void send(std::string_view payload) {
        link.send({.user = user_at("192.0.2.1"), .payload = payload});
        link.flush();
    }

    std::vector<std::string> packets;
    std::string ending;
    std::map<std::string, std::uint64_t> counters;
    udp::tally losses{"test", [this](auto name, auto by) { counters[std::string(name)] += by; }};
    udp::link link;
};

class udp_link_test : public loop_test {
protected:
    /// What a link makes of `bytes`, up to the end of the stream.
    std::unique_ptr<link_end> hear(const udp::codec& format, std::string_view bytes,
                                   const stream_shape& shape = {}) {
        auto ends = memory_pair(shape);
        auto listener = std::make_unique<link_end>(format);
        EXPECT_EQ(ends.far.write(bytes), std::ssize(bytes));
        ends.far.shutdown();
        listener->link.attach(std::move(ends.near));
        EXPECT_TRUE(run_until([&] { return !listener->ending.empty(); }));
        return listener;
    }

    const std::array<const udp::codec*, 2> codecs{&udp::json_codec(), &udp::binary_codec()};
};

TEST_F(udp_link_test, frames_look_as_documented) {
    const udp::packet hello{.user = user_at("192.0.2.1"), .payload = "hi"};
    EXPECT_EQ(frame_of(udp::json_codec(), hello),
              json_message('u', R"({"c":"aGk=","r":{"IP":"192.0.2.1","Port":53,"Zone":""}})"));
    EXPECT_EQ(frame_of(udp::binary_codec(), hello),
              from_hex("34 0002 c0000201 0035 c0000209 1b58 6869"));
}

TEST_F(udp_link_test, input_may_be_split_anywhere) {
    for (const auto* format : codecs) {
        const auto bytes = frame_of(*format, {.user = user_at("192.0.2.1"), .payload = "one"}) +
                           std::string(format->signal(udp::frame_kind::ping)) +
                           frame_of(*format, {.user = user_at("2001:db8::1"), .payload = ""});
        for (std::size_t offset = 1; offset < bytes.size(); ++offset) {
            auto shape = split_at(offset);
            shape.lends_bytes = offset % 2 == 0;
            EXPECT_EQ(hear(*format, bytes, shape)->packets,
                      (std::vector{"192.0.2.1:53 one"s, "[2001:db8::1]:53 "s}));
        }
    }
}

RC_GTEST_PROP(udp_codec, any_packet_comes_back_as_it_was,
              (const std::string& payload, std::array<std::uint8_t, 16> ip, std::uint16_t port)) {
    udp::packet outgoing{.user = user_at("::", port), .payload = payload};
    std::ranges::copy(ip, std::begin(outgoing.user.source.ip));
    for (const auto* format : {&udp::json_codec(), &udp::binary_codec()}) {
        const auto frame = frame_of(*format, outgoing);
        udp::packet incoming;
        buffer scratch;
        RC_ASSERT(format->frame_size(frame) == frame.size());
        RC_ASSERT(format->decode(frame, incoming, scratch) == udp::frame_kind::packet);
        RC_ASSERT(std::string(incoming.payload) == payload);
        RC_ASSERT(to_text(incoming.user.source) == to_text(outgoing.user.source));
    }
}

TEST_F(udp_link_test, json_may_have_any_order_escapes_and_other_fields) {
    const auto bytes =
        json_message('u', R"({ "r": {"Zone":"eth0", "Port":1, "IP":"fe80::1"}, "x":[{"c":"!"}],
                               "l":{"IP":"::2","Port":2}, "c":"Pz8\/" })") +
        json_message('4', "{}") + json_message('u', R"({"c":"aGk=","r":null})") +
        json_message('u', R"({"r":{"IP":"::1","Port":65537}})") +
        json_message('u', R"({"r":{"IP":"::1","Port":3,"Zone":"\""}})");
    EXPECT_EQ(hear(udp::json_codec(), bytes)->packets,
              (std::vector{"[fe80::1]:1eth0 ???"s, "[::1]:3 "s}));
}

TEST_F(udp_link_test, what_is_malformed_ends_the_connection) {
    for (const auto& body : {""s, "{"s, R"({"c":"aGk"})"s, R"({"c":"a!k="})"s, R"({"c":"===="})"s,
                             std::string(10000, '[')}) {
        EXPECT_EQ(hear(udp::json_codec(), json_message('u', body))->ending,
                  "the peer sent a malformed message");
    }
    EXPECT_EQ(hear(udp::json_codec(), "u" + std::string(8, '\xff'))->ending,
              "the peer sent a message that is too long");
    EXPECT_EQ(hear(udp::binary_codec(), "r\0\0r\0\0"s)->ending,
              "the peer sent a receipt for nothing");
}

TEST_F(udp_link_test, no_message_for_frp_is_over_its_limit) {
    std::size_t largest = 0;
    for (std::size_t size = 7600; size < 7700; ++size) {
        const auto frame =
            frame_of(udp::json_codec(), {.user = user_at("192.0.2.1"), .payload = noise(size)});
        largest = std::max(largest, frame.size());
    }
    EXPECT_LE(largest - 9, 10240U);
    EXPECT_GT(largest - 9, 10240U - 4);
}

TEST_F(udp_link_test, a_narrow_stream_loses_the_oldest_packets_and_cuts_none) {
    for (const auto* format : codecs) {
        auto ends = memory_pair({.capacity = 777});
        link_end sender(*format);
        link_end receiver(*format);
        sender.link.attach(std::move(ends.near));
        constexpr std::size_t count = 400;
        for (std::size_t index = 0; index < count; ++index) {
            sender.send(std::string(5000, 'x'));
        }
        settle();
        EXPECT_GT(sender.counters["datagrams dropped"], 0U);
        receiver.link.attach(std::move(ends.far));
        ASSERT_TRUE(run_until([&] {
            return receiver.packets.size() + sender.counters["datagrams dropped"] == count;
        }));
        EXPECT_EQ(std::ranges::count(receiver.packets, "192.0.2.1:53 " + std::string(5000, 'x')),
                  std::ssize(receiver.packets));
    }
}

TEST_F(udp_link_test, a_large_burst_leaves_whole_with_nothing_behind_it) {
    for (const auto* format : codecs) {
        auto ends = memory_pair({.capacity = 2 << 20});
        link_end sender(*format);
        link_end receiver(*format);
        constexpr std::size_t count = 100;
        for (std::size_t index = 0; index < count; ++index) {
            sender.send(std::string(7000, 'x'));
        }
        sender.link.attach(std::move(ends.near));
        settle();
        receiver.link.attach(std::move(ends.far));
        EXPECT_TRUE(run_until([&] {
            return receiver.packets.size() + sender.counters["datagrams dropped"] == count;
        }));
    }
}

TEST_F(udp_link_test, a_new_connection_gets_what_waited_and_no_half_frame) {
    link_end sender(udp::binary_codec());
    link_end receiver(udp::binary_codec());
    auto first = memory_pair({.capacity = 100});
    sender.link.attach(std::move(first.near));
    sender.send(noise(1000));
    settle();
    first.far.reset();
    ASSERT_TRUE(run_until([&] { return !sender.link.attached(); }));
    sender.send("waited");
    auto second = memory_pair();
    sender.link.attach(std::move(second.near));
    receiver.link.attach(std::move(second.far));
    ASSERT_TRUE(run_until([&] { return !receiver.packets.empty(); }));
    EXPECT_EQ(receiver.packets.front(), "192.0.2.1:53 waited");
}

} // namespace
} // namespace culvert::test
