#include "support/bytes.hpp"
#include "wire/framing.hpp"
#include "wire/proxy_header.hpp"

#include <rapidcheck.h>

namespace culvert::test {
namespace {

template <class Message>
Message decoded(std::string_view body) {
    return std::get<Message>(wire::decode_body(Message::type, body));
}

TEST(wire_test, an_empty_message_is_framed_as_frp_frames_it) {
    const auto frame = from_hex("72 0000000000000002 7b7d");
    EXPECT_EQ(wire::encode(wire::req_work_conn{}), frame);
    EXPECT_TRUE(std::holds_alternative<wire::req_work_conn>(wire::decode(frame)));
}

TEST(wire_test, every_field_keeps_its_type_byte_and_its_name) {
    const std::vector<std::pair<char, std::string>> samples{
        {'o', R"({"arch":"a","client_id":"b","culvert_extensions":["c"],"hostname":"d",)"
              R"("metas":{"e":"f"},"os":"g","pool_count":1,"privilege_key":"h","run_id":"i",)"
              R"("timestamp":2,"user":"j","version":"k"})"},
        {'1', R"({"culvert_extensions":["a"],"culvert_try_again":true,"culvert_work_key":"b",)"
              R"("error":"c","run_id":"d","version":"e"})"},
        {'2', R"({"error":"a","proxy_name":"b","remote_addr":"c"})"},
        {'c', R"({"proxy_name":"a"})"},
        {'w', R"({"culvert_work_key":"a","privilege_key":"b","run_id":"c","timestamp":1})"},
        {'s', R"({"dst_addr":"a","dst_port":1,"error":"b","proxy_name":"c","src_addr":"d",)"
              R"("src_port":65535})"},
        {'h', R"({"privilege_key":"a","timestamp":-1})"},
        {'4', R"({"error":"a"})"},
        {'P', R"({"credential":"a","user":"b"})"},
        {'Q', R"({"credential":"a","error":"b"})"},
    };
    for (const auto& [type, body] : samples) {
        const auto message = wire::decode_body(type, body);
        EXPECT_FALSE(std::holds_alternative<wire::foreign>(message)) << type;
        EXPECT_EQ(wire::type_of(message), type);
        EXPECT_EQ(wire::encode_body(message), body);
    }
}

TEST(wire_test, a_packed_start_has_its_fields_in_order_and_may_grow) {
    const auto body = from_hex("0001 61 0002 6262 0000 0102 ffff 0000000000000003 0000");
    const wire::message start = wire::start_work_conn{.proxy_name = "a",
                                                      .src_addr = "bb",
                                                      .src_port = 0x102,
                                                      .dst_port = 0xffff,
                                                      .revision = 3,
                                                      .packed = true};
    EXPECT_EQ(wire::type_of(start), 'S');
    EXPECT_EQ(wire::encode_body(start), body);
    EXPECT_EQ(wire::encode(wire::decode_body('S', body + "more")), wire::encode(start));
    for (std::size_t size = 0; size < body.size(); ++size) {
        EXPECT_THROW(std::ignore = wire::decode_body('S', body.substr(0, size)), wire::malformed);
    }
}

TEST(wire_test, zero_values_are_left_out) {
    EXPECT_EQ(wire::encode_body(wire::login{.user = "ann"}), R"({"user":"ann"})");
}

TEST(wire_test, names_ignore_case_null_is_absent_and_unknown_fields_are_skipped) {
    const auto login = decoded<wire::login>(
        R"({"USER":"ann","Pool_Count":3,"metas":null,"os":null,"client_spec":{"type":[1]}})");
    EXPECT_EQ(wire::encode_body(login), R"({"pool_count":3,"user":"ann"})");
    EXPECT_EQ(decoded<wire::pong>("null").error, "");
}

TEST(wire_test, a_field_of_the_wrong_type_or_range_is_malformed) {
    for (const auto* body :
         {R"({"user":1})", R"({"timestamp":"1"})", R"({"timestamp":1.5})", R"({"timestamp":true})",
          R"({"timestamp":9223372036854775808})", R"({"metas":[]})", R"({"metas":{"a":1}})",
          R"({"culvert_extensions":"a"})"}) {
        EXPECT_THROW(decoded<wire::login>(body), wire::malformed) << body;
    }
    for (const auto* body : {R"({"src_port":65536})", R"({"src_port":-1})"}) {
        EXPECT_THROW(decoded<wire::start_work_conn>(body), wire::malformed) << body;
    }
}

TEST(wire_test, a_body_that_is_no_object_is_malformed) {
    for (const auto* body : {"", "{", "[]", "1", "{} {}"}) {
        EXPECT_THROW(decoded<wire::ping>(body), wire::malformed) << body;
    }
    const auto depth = wire::largest_body / 2;
    EXPECT_THROW(decoded<wire::ping>(std::string(depth, '[') + std::string(depth, ']')),
                 wire::malformed);
}

TEST(wire_test, bodies_that_others_read_pass_through_untouched) {
    const std::string body = R"({"remote_port": 80, "proxy_name": "web", "proxy_type": "tcp"})";
    const auto request = decoded<wire::new_proxy>(body);
    EXPECT_EQ(request.proxy_name, "web");
    EXPECT_EQ(request.proxy_type, "tcp");
    EXPECT_EQ(wire::encode_body(request), body);
    for (const char type : std::string_view("uinm56X")) {
        const auto frame = wire::encode(wire::foreign{type, body});
        EXPECT_EQ(wire::frame_size(frame), frame.size());
        EXPECT_EQ(wire::encode(wire::decode(frame)), frame);
    }
}

TEST(wire_test, text_that_is_not_utf8_is_still_sent) {
    EXPECT_EQ(decoded<wire::pong>(wire::encode_body(wire::pong{.error = "a\xff"})).error,
              "a\ufffd");
}

TEST(wire_test, the_size_of_a_frame_is_known_once_its_header_is_whole) {
    const auto frame = wire::encode(wire::pong{.error = "no"});
    for (std::size_t known = 0; known <= frame.size(); ++known) {
        EXPECT_EQ(wire::frame_size(frame.substr(0, known)), known < 9 ? 9 : frame.size());
    }
}

TEST(wire_test, a_body_may_have_10240_bytes_and_no_more) {
    EXPECT_EQ(wire::frame_size(wire::encode(wire::foreign{'u', std::string(10240, ' ')})), 10249U);
    EXPECT_THROW(std::ignore = wire::encode(wire::foreign{'u', std::string(10241, ' ')}), failure);
    for (const auto* header : {"68 0000000000002801", "68 ffffffffffffffff"}) {
        EXPECT_THROW(std::ignore = wire::frame_size(from_hex(header)), wire::malformed) << header;
    }
}

TEST(wire_test, an_unknown_type_is_refused_at_its_first_byte) {
    EXPECT_THROW(std::ignore = wire::frame_size("G"), wire::malformed);
    EXPECT_THROW(std::ignore = wire::frame_size(from_hex("00")), wire::malformed);
}

TEST(wire_test, any_login_survives_a_round_trip) {
    EXPECT_TRUE(rc::check([](std::int64_t timestamp) {
        const auto ascii = rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127));
        const wire::login sent{.user = *ascii, .timestamp = timestamp, .metas = {{*ascii, *ascii}}};
        const auto got = std::get<wire::login>(wire::decode(wire::encode(sent)));
        RC_ASSERT(got.user == sent.user);
        RC_ASSERT(got.timestamp == sent.timestamp);
        RC_ASSERT(got.metas == sent.metas);
    }));
}

address at(const std::string& ip, std::uint16_t port) {
    return parse_ip(ip, port).value_or(address{});
}

TEST(proxy_header_test, version_1_is_a_line_of_text) {
    EXPECT_EQ(wire::proxy_header_v1(at("192.0.2.1", 1000), at("192.0.2.2", 80)),
              "PROXY TCP4 192.0.2.1 192.0.2.2 1000 80\r\n");
    EXPECT_EQ(wire::proxy_header_v1(at("2001:db8::1", 1000), at("192.0.2.2", 80)),
              "PROXY TCP6 2001:db8::1 ::ffff:192.0.2.2 1000 80\r\n");
    EXPECT_EQ(wire::proxy_header_v1({}, at("192.0.2.2", 80)), "PROXY UNKNOWN\r\n");
}

TEST(proxy_header_test, version_2_is_binary) {
    const auto signature = from_hex("0d0a0d0a000d0a515549540a");
    EXPECT_EQ(wire::proxy_header_v2(at("192.0.2.1", 1000), at("192.0.2.2", 80)),
              signature + from_hex("21 11 000c c0000201 c0000202 03e8 0050"));
    EXPECT_EQ(wire::proxy_header_v2(at("2001:db8::1", 1000), at("192.0.2.2", 80)),
              signature + from_hex("21 21 0024 20010db8000000000000000000000001"
                                   "00000000000000000000ffffc0000202 03e8 0050"));
    EXPECT_EQ(wire::proxy_header_v2({}, at("192.0.2.2", 80)), signature + from_hex("20 00 0000"));
}

} // namespace
} // namespace culvert::test
