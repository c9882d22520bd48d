#include <culvert/http/basic_auth.hpp>
#include <culvert/http/pages.hpp>

#include <gmock/gmock.h>

namespace culvert::test {
namespace {

unsigned refusal_of(std::string_view fields, std::string_view line = "POST / HTTP/1.1") {
    http::request_head request;
    return parse_request(std::string(line) + "\r\nHost: a\r\n" + std::string(fields) + "\r\n",
                         request);
}

http::response_head response_in(std::string_view bytes, std::string_view method = "GET") {
    http::response_head response;
    EXPECT_TRUE(parse_response(bytes, method, response)) << bytes;
    return response;
}

TEST(head_test, a_request_is_taken_apart) {
    http::request_head request;
    ASSERT_EQ(
        parse_request("PUT /a?b HTTP/1.1\r\nHost: h\r\ncontent-length:  5 \r\nX:\r\n\r\n", request),
        0U);
    EXPECT_EQ(request.method, "PUT");
    EXPECT_EQ(request.target, "/a?b");
    EXPECT_EQ(request.find("Content-Length"), "5");
    EXPECT_EQ(request.count("x"), 1U);
    EXPECT_EQ(request.body, http::framing::sized);
    EXPECT_EQ(request.length, 5U);
    EXPECT_TRUE(request.keep_alive && request.is_idempotent());
}

TEST(head_test, what_two_parsers_might_read_differently_is_refused) {
    for (const auto* fields : {
             "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n",
             "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n",
             "Transfer-Encoding: identity\r\nContent-Length: 1\r\n",
             "Transfer-Encoding: gzip, chunked\r\n",
             "Transfer-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n",
             "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n",
             "Transfer-Encoding: xchunked\r\n",
             "Transfer-Encoding:\r\n",
             "Transfer-Encoding : chunked\r\n",
             "Transfer-Encoding:\r\n chunked\r\n",
             "Content-Length: 1\r\nContent-Length: 2\r\n",
             "Content-Length: +1\r\n",
             "Content-Length: -1\r\n",
             "Content-Length: 0x1\r\n",
             "Content-Length: 99999999999999999999\r\n",
             "Content-Length:\r\n",
             "A: b\r\n c\r\n",
             "A: b\nContent-Length: 1\r\n",
             "A: b\rContent-Length: 1\r\n",
             "Host: b\r\n",
         }) {
        EXPECT_EQ(refusal_of(fields), 400U) << fields;
    }
    EXPECT_EQ(refusal_of("Transfer-Encoding: chunked\r\n", "POST / HTTP/1.0"), 400U);
    EXPECT_EQ(refusal_of("Content-Length: 1\r\n", "CONNECT a:1 HTTP/1.1"), 400U);
    EXPECT_EQ(refusal_of("Transfer-Encoding: Chunked\r\n"), 0U);
}

TEST(head_test, only_http_1_1_needs_a_host) {
    http::request_head request;
    EXPECT_EQ(parse_request("GET / HTTP/1.1\r\n\r\n", request), 400U);
    EXPECT_EQ(parse_request("GET / HTTP/1.0\r\n\r\n", request), 0U);
    EXPECT_FALSE(request.keep_alive);
}

TEST(head_test, fields_are_bounded_in_number) {
    std::string fields;
    for (std::size_t count = 1; count < http::most_fields; ++count) {
        fields += "A: b\r\n";
    }
    EXPECT_EQ(refusal_of(fields), 0U);
    EXPECT_EQ(refusal_of(fields + "A: b\r\n"), 431U);
    EXPECT_EQ(refusal_of("Connection: a" + std::string(100, ',') + "\r\n"), 431U);
}

TEST(head_test, a_repeated_length_is_passed_on_once) {
    const auto response =
        response_in("HTTP/1.1 200 OK\r\nContent-Length: 2, 2\r\nContent-Length: 2\r\n\r\n");
    EXPECT_EQ(response.fields.size(), 1U);
    EXPECT_EQ(response.find("Content-Length"), "2");
}

TEST(head_test, a_response_is_framed_by_its_request_and_status_first) {
    using enum http::framing;
    const auto* const with_length = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n";
    EXPECT_EQ(response_in(with_length).body, sized);
    EXPECT_EQ(response_in(with_length, "HEAD").body, none);
    EXPECT_EQ(response_in(with_length, "CONNECT").body, until_end);
    EXPECT_EQ(response_in("HTTP/1.1 304 X\r\nContent-Length: 2\r\n\r\n").body, none);
    EXPECT_EQ(response_in("HTTP/1.1 101 X\r\n\r\n").body, until_end);
    EXPECT_TRUE(response_in("HTTP/1.1 103 X\r\n\r\n").is_interim());

    EXPECT_FALSE(response_in("HTTP/1.1 200 OK\r\n\r\n").keep_alive);
    EXPECT_TRUE(response_in("HTTP/1.1 200 OK\r\n\r\n", "HEAD").keep_alive);
    EXPECT_FALSE(response_in("HTTP/1.0 200 OK\r\n\r\n", "HEAD").keep_alive);
}

TEST(head_test, a_sloppy_response_is_mended_but_an_ambiguous_one_is_not) {
    const auto mended = response_in("HTTP/1.1 200\nA: b\n c\r\nContent-Length: 3\n\n");
    EXPECT_EQ(mended.status, 200U);
    EXPECT_EQ(mended.find("A"), "b c");
    EXPECT_EQ(mended.length, 3U);

    for (const auto* bytes :
         {"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
          "HTTP/1.1 099 X\r\n\r\n", "SSH-2.0\r\n\r\n"}) {
        http::response_head response;
        EXPECT_FALSE(parse_response(bytes, "GET", response)) << bytes;
    }
}

TEST(head_test, hop_by_hop_fields_go_and_connection_cannot_take_the_framing_with_them) {
    auto response = response_in("HTTP/1.1 200 OK\r\nConnection: close , x-A,content-length\r\n"
                                "X-a: 1\r\nX-B: 2\r\nkeep-alive: 5\r\nContent-Length: 0\r\n\r\n");
    response.drop_hop_by_hop();
    ASSERT_EQ(response.fields.size(), 2U);
    EXPECT_EQ(response.find("X-B"), "2");
    EXPECT_EQ(response.find("Content-Length"), "0");
}

TEST(head_test, basic_credentials_are_decoded_and_compared_whole) {
    const http::credentials wanted{.user = "me", .password = "a:b"};
    EXPECT_TRUE(wanted.admit(http::basic_credentials("basic  bWU6YTpi")));
    for (const auto* value : {"", "Basic", "Basic bWU6YTo=", "Basic bWU6YTpiYw==",
                              "Bearer bWU6YTpi", "Basic bWU6YTpi x", "Basic bWU="}) {
        EXPECT_FALSE(wanted.admit(http::basic_credentials(value))) << value;
    }
    EXPECT_TRUE(http::credentials().admit(wanted));
}

TEST(head_test, a_page_escapes_what_it_echoes) {
    EXPECT_THAT(http::status_page(404, R"(<a href="x">&')"),
                ::testing::AllOf(::testing::HasSubstr("404 Not Found"),
                                 ::testing::HasSubstr("&lt;a href=&quot;x&quot;&gt;&amp;&#39;")));
}

} // namespace
} // namespace culvert::test
