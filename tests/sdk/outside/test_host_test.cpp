// The parts of the test host that the examples' own tests do not reach.

#include <culvert/test/expect.hpp>
#include <culvert/test/host.hpp>

#include <gmock/gmock.h>

namespace culvert::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

proxy open_probe(const host& around) {
    return around.open_proxy("probe", {{"delay", 5}, {"words", {{"b", "2"}, {"a", "1"}}}});
}

TEST(test_host, a_timer_expires_once_when_its_time_has_passed) {
    host around(PROBE_FILE);
    auto probe = open_probe(around);
    around.advance(5s - 1us);
    EXPECT_EQ(probe.waiting(), 0);
    around.advance(1us);
    auto service = probe.accept();
    EXPECT_EQ(service.receive(), "a=1;b=2;");
    EXPECT_TRUE(service.has_ended());
    around.advance(1h);
    EXPECT_EQ(probe.waiting(), 0);
}

TEST(test_host, a_lost_client_gives_no_work_and_a_closed_proxy_hears_nothing) {
    host around(PROBE_FILE);
    auto offline = open_probe(around);
    offline.lose_client();
    open_probe(around).lose_client();
    around.advance(5s);
    EXPECT_EQ(around.log(), "client offline\n");
}

TEST(test_host, runs_a_layer_over_a_connection_that_takes_a_byte_at_a_time) {
    const host around(CULVERT_PLUGINS "/encryption.so");
    const auto cipher = around.open_layer("aes-cfb", CULVERT_SERVER);
    auto wire = memory_stream::connect(0, {.capacity = 1});
    peer near(cipher.wrap(std::move(wire.dialed), "secret"));
    peer far(cipher.wrap(std::move(wire.accepted), "secret"));
    near.send("hello");
    near.shutdown();
    EXPECT_EQ(far.receive(), "hello");
    EXPECT_TRUE(far.has_ended());
}

TEST(test_host, waits_for_a_verdict_from_offloaded_work) {
    const host around(CULVERT_PLUGINS "/auth-token.so");
    const auto token = around.open_auth("token", CULVERT_CLIENT, {{"auth", {{"token", "weak"}}}});
    claim bound{.purpose = CULVERT_FOR_CLIENT_PROOF, .binding = "binding"};
    bound.credential = token.sign(bound).credential;
    EXPECT_EQ(token.check(bound).secret, "weak");
    EXPECT_THAT(around.log(), HasSubstr("auth.token is weak"));
    EXPECT_EQ(around.loose_objects(), 0);
}

TEST(test_host, shows_the_source_of_a_connection_and_tells_a_reset_from_an_end) {
    const host around(PROBE_FILE);
    auto wire = memory_stream::connect(80, {.source_ip = "198.51.100.7"});
    EXPECT_EQ(ip_text(wire.accepted.peer()), "198.51.100.7");
    peer user(std::move(wire.dialed));
    wire.accepted.reset();
    EXPECT_TRUE(user.was_cut());
    EXPECT_FALSE(user.has_ended());
}

TEST(test_host, leads_the_users_of_a_front_to_their_proxies) {
    host around(CULVERT_PLUGINS "/tcpmux.so");
    const json config{{"tcpmuxHTTPConnectPort", 1337}};
    const json keys{{"multiplexer", "httpconnect"}, {"customDomains", json::array({"*.a.test"})}};
    const auto front = around.open_front("tcpmux", config);
    const auto connect = [&] {
        auto user = around.connect(1337);
        user.send("CONN");
        user.send("ECT www.a.test:1 HTTP/1.1\r\nHost: www.a.test\r\n\r\nhello");
        return user;
    };
    {
        auto named = around.open_proxy("tcpmux", keys, config);
        EXPECT_EQ(failure_of([&] { return around.open_proxy("tcpmux", keys, config); }),
                  "router config conflict");
        auto user = connect();
        EXPECT_THAT(user.receive(), HasSubstr(" 200 "));
        EXPECT_EQ(named.accept().receive(), "hello");
    }
    EXPECT_THAT(connect().receive(), HasSubstr(" 404 "));
}

TEST(test_host, leads_the_users_of_a_visitor_to_the_proxy_that_has_its_key) {
    host around(CULVERT_PLUGINS "/stcp.so");
    auto owned = around.open_proxy("stcp", {{"name", "ssh"}, {"secretKey", "k"}});
    const auto visit = [&](int port, const char* key) {
        return around.open_visitor("stcp",
                                   {{"serverName", "ssh"}, {"secretKey", key}, {"bindPort", port}});
    };
    const auto welcome = visit(1, "k");
    const auto unwelcome = visit(2, "guess");
    auto user = around.connect(1);
    user.send("hello");
    EXPECT_EQ(owned.accept().receive(), "hello");
    EXPECT_TRUE(around.connect(2).was_cut());
}

TEST(test_host, runs_a_transport_on_udp) {
    const host around(CULVERT_PLUGINS "/transport-kcp.so");
    auto server = around.open_transport("kcp", {{"kcpBindPort", 7000}});
    auto client = server.dial({{"serverPort", 7000}});
    client.send("hello");
    EXPECT_EQ(server.accept().receive(), "hello");
    EXPECT_TRUE(client.was_cut());
    EXPECT_THAT(failure_of([&] { return server.dial({{"serverPort", 7001}}); }),
                HasSubstr("connection refused"));
}

TEST(test_host, lets_a_plugin_look_up_what_the_test_offers) {
    host around(PROBE_FILE);
    static constexpr culvert_transport offered{.size = sizeof offered};
    around.offer(CULVERT_TRANSPORT_ID, "pigeon", &offered);
    const auto served = around.open_proxy("probe", {{"delay", 5}, {"needs", "pigeon"}});
    around.run();
    EXPECT_EQ(around.log(), "");
    const auto unserved = around.open_proxy("probe", {{"delay", 5}, {"needs", "owl"}});
    around.run();
    EXPECT_EQ(around.log(), "no plugin provides it\n");
}

TEST(test_host, names_what_is_missing) {
    EXPECT_THAT(failure_of([] { return host("./absent.so"); }), HasSubstr("absent.so"));
    const host around(PROBE_FILE);
    EXPECT_THAT(failure_of([&] { return around.open_proxy("other"); }), HasSubstr("called other"));
    EXPECT_THAT(failure_of([] { return host(PROBE_FILE); }), HasSubstr("another test host"));
}

TEST(test_host, a_failed_expectation_fails_the_run) {
    EXPECT_EQ(run({[] { expect_equal(1, 1); }}), 0);
    EXPECT_EQ(run({[] { expect_equal(1, 2); }, [] { expect(true); }}), 1);
}

} // namespace
} // namespace culvert::test
