// Proxy URLs, and what is said to a proxy.

#include "dial-proxy/dialogue.hpp"
#include "support/loop_test.hpp"

#include <gmock/gmock.h>

namespace culvert::test {
namespace {

using dial_proxy::dialogue;
using ::testing::HasSubstr;

TEST(a_proxy_url, has_default_ports_and_escaped_credentials) {
    EXPECT_EQ(proxy_url("http://gate").port, 80);
    EXPECT_EQ(proxy_url("HTTPS://gate/").port, 443);
    EXPECT_EQ(proxy_url("socks5h://[::1]").port, 1080);
    const proxy_url full("socks5://a%40b:p:/@%25@[fd00::1]:99");
    EXPECT_EQ(std::tie(full.user, full.password, full.host, full.port),
              std::tuple("a@b", "p:/@%", "fd00::1", 99));
}

TEST(a_proxy_url, is_refused_without_being_quoted) {
    for (const std::string& url : std::vector<std::string>{
             "me:secret@gate", "ftp://me:secret@gate", "ntlm://me:secret@gate", "http://me:secret",
             "http://me:secret@", "http://me:secret%@gate", "http://me:secret@gate:65536",
             "http://me:secret@::1", "http://me:secret@a b",
             "socks5://me:secret" + std::string(250, 'x') + "@gate"}) {
        const auto reason = failure_of([&] { std::ignore = proxy_url(url); });
        EXPECT_NE(reason, "") << url;
        EXPECT_THAT(reason, Not(HasSubstr("secret")));
    }
}

/// All that is sent, when the proxy's answers come in two pieces.
std::string said_to(std::string_view url, const std::string& host, const std::string& answers,
                    std::size_t split) {
    dialogue asking(proxy_url(url), host, 7000);
    const auto all = answers + "more";
    asking.hear(all.substr(0, split));
    EXPECT_EQ(asking.is_over(), split >= answers.size());
    asking.hear(all.substr(split));
    EXPECT_TRUE(asking.is_over());
    EXPECT_EQ(asking.surplus(), "more");
    return asking.outgoing();
}

TEST(a_dialogue, connects_by_http_wherever_the_answer_is_split) {
    const std::string answer = "HTTP/1.0 200 Connection established\r\nVia: x\r\n\r\n";
    for (std::size_t split = 0; split <= answer.size(); ++split) {
        EXPECT_EQ(said_to("http://me:pw@gate", "::1", answer, split),
                  "CONNECT [::1]:7000 HTTP/1.1\r\nHost: [::1]:7000\r\n"
                  "Proxy-Authorization: Basic bWU6cHc=\r\n\r\n");
    }
}

TEST(a_dialogue, connects_by_socks_wherever_the_answers_are_split) {
    for (const std::string bound :
         {"01 00000000", "03 02 6869", "04 00000000000000000000000000000001"}) {
        const auto answers = from_hex("0502 0100 050000" + bound + "0000");
        for (std::size_t split = 0; split <= answers.size(); ++split) {
            EXPECT_EQ(said_to("socks5://a:b@gate", "hi", answers, split),
                      from_hex("05020002 0101610162 050100 03026869 1b58"));
        }
    }
    EXPECT_EQ(said_to("socks5://gate", "10.0.0.1", from_hex("0500 05000001000000000000"), 0),
              from_hex("050100 050100 010a000001 1b58"));
}

TEST(a_dialogue, says_why_it_fails) {
    const auto reason = [](std::string_view url, const std::string& answers) {
        return failure_of([&] { dialogue(proxy_url(url), "server", 1).hear(answers); });
    };
    EXPECT_THAT(reason("http://gate", "HTTP/1.1 407 No\r\n\r\n"), HasSubstr("credentials"));
    EXPECT_THAT(reason("http://gate", "HTTP/1.1 502 No\r\n\r\n"), HasSubstr("502"));
    EXPECT_THAT(reason("http://gate", std::string(16 * kib, 'x')), HasSubstr("16 KiB"));
    EXPECT_THAT(reason("socks5://gate", "HTTP"), HasSubstr("not SOCKS5"));
    EXPECT_THAT(reason("socks5://gate", from_hex("0502")), HasSubstr("credentials"));
    EXPECT_THAT(reason("socks5://a:b@gate", from_hex("0502 0101")), HasSubstr("credentials"));
    EXPECT_THAT(reason("socks5://gate", from_hex("0500 0505")), HasSubstr("refused"));
    EXPECT_THAT(reason("socks5://gate", from_hex("0500 05ff")), HasSubstr("code 255"));
    EXPECT_NE(failure_of([] { dialogue(proxy_url("http://gate"), "a\r\nb", 1).hear({}); }), "");
}

} // namespace
} // namespace culvert::test
