#include "core/config/config_test.hpp"

namespace culvert::config {
namespace {

using config_rules = config_test;

TEST_F(config_rules, refuse_two_proxies_of_one_name) {
    EXPECT_EQ(error("proxies = [{name = 'a', localPort = 1},\n{name = 'a', enabled = false}]"),
              "2: proxies[1].name: proxy name [a] is duplicated; the first is on line 1");
}

TEST_F(config_rules, want_a_local_port_of_each_proxy_that_runs) {
    EXPECT_THAT(error("\n[[proxies]]\nname = 'a'"),
                StartsWith("2: proxies[0].localPort: required"));
    EXPECT_THAT(errors("[[proxies]]\nname = 'a'\nenabled = false"), IsEmpty());
}

TEST_F(config_rules, keep_only_the_proxies_that_are_enabled_and_started) {
    const std::vector<value> running =
        load("start = ['a', 'b', 'z']\nproxies = [{name = 'a', localPort = 1, enabled = false},"
             "{name = 'b', localPort = 1}, {name = 'c', localPort = 1}]")["proxies"]
            .elements();
    ASSERT_EQ(running.size(), 1U);
    EXPECT_EQ(running[0]["name"].text(), "b");
    EXPECT_THAT(loaded->warnings(),
                ElementsAre(EndsWith(R"(:1: start[2]: no proxy is named "z")")));
}

TEST_F(config_rules, keep_the_heartbeat_timeout_above_the_interval) {
    EXPECT_THAT(error("transport.heartbeatTimeout = 29"), HasSubstr("at least heartbeatInterval"));
    EXPECT_THAT(errors("transport.heartbeatTimeout = 30"), IsEmpty());
    EXPECT_THAT(errors("transport.heartbeatTimeout = -1"), IsEmpty());
    EXPECT_THAT(errors("transport.heartbeatInterval = 91"), IsEmpty());
    EXPECT_THAT(error("transport = {heartbeatInterval = 91, tcpMux = false}"),
                HasSubstr("at most heartbeatTimeout"));
}

TEST_F(config_rules, never_let_a_faulty_port_rule_mean_no_limit) {
    options.side = CULVERT_SERVER;
    EXPECT_THAT(errors("allowPorts = [{single = 1}, {start = 2, end = 2}]"), IsEmpty());
    for (const std::string entry :
         {"{}", "{single = 0}", "{single = 70000}", "{start = 1}", "{end = 1}",
          "{start = 3, end = 2}", "'1-5'", "{single = 1, start = 1, end = 2}"}) {
        EXPECT_THAT(error("allowPorts = [" + entry + "]"), StartsWith("1: allowPorts[0]")) << entry;
    }
    options.strict = false;
    EXPECT_THAT(error("allowPorts = [{singel = 1}]"), HasSubstr("expected either single"));
}

TEST_F(config_rules, warn_of_tls_keys_without_tls) {
    load("[transport.tls]\nenable = false\nallowUnverified = true\ntrustedCaFile = 'ca.pem'");
    EXPECT_THAT(loaded->warnings(),
                ElementsAre(HasSubstr(":4: transport.tls.trustedCaFile: has no effect")));
    load("transport.tls.trustedCaFile = 'ca.pem'");
    EXPECT_THAT(loaded->warnings(), IsEmpty());
}

TEST_F(config_rules, want_a_plugin_for_each_role_in_use) {
    remove_plugin("compression");
    EXPECT_THAT(errors(""), IsEmpty());
    EXPECT_THAT(error("[[proxies]]\nname = 'a'\nlocalPort = 1\ntransport.useCompression = true"),
                AllOf(StartsWith("4: "), HasSubstr("a plugin for compression")));

    remove_plugin("tls");
    remove_plugin("transport-mux");
    EXPECT_THAT(errors(""), ElementsAre(HasSubstr("for security"), HasSubstr("for multiplexing")));
    EXPECT_THAT(errors("transport = {tcpMux = false, tls.enable = false}"), IsEmpty());

    options.side = CULVERT_SERVER;
    remove_plugin("encryption");
    EXPECT_THAT(errors("transport.tcpMux = false"),
                ElementsAre(HasSubstr("for encryption"), HasSubstr("for security")));
}

TEST_F(config_rules, want_no_layer_for_what_the_transport_gives) {
    remove_plugin("tls");
    remove_plugin("transport-mux");
    folder.write("bundled/whole.so", testing::plugin_with(R"({
        "name": "whole", "version": "1", "abi": 1, "provides": [{"name": "whole",
        "interface": "culvert.transport/1", "gives": ["security", "multiplexing"]}]})"));
    EXPECT_THAT(errors("transport.protocol = 'whole'"), IsEmpty());
}

TEST_F(config_rules, want_a_server_to_listen) {
    options.side = CULVERT_SERVER;
    EXPECT_THAT(error("bindPort = -1"), StartsWith("1: bindPort: expected"));
    remove_plugin("transport-tcp");
    EXPECT_THAT(error(""), HasSubstr("no installed transport"));
}

TEST_F(config_rules, take_a_bandwidth_with_its_unit) {
    const std::string start = "[[proxies]]\nname = 'a'\nlocalPort = 1\ntransport.bandwidthLimit = ";
    EXPECT_THAT(errors(start + "'1.5MB'"), IsEmpty());
    for (const char* limit : {"'10'", "'10mb'", "'1GB'", "'-1KB'", "'KB'", "10"}) {
        EXPECT_THAT(error(start + limit), HasSubstr("a number and KB or MB")) << limit;
    }
}

TEST(bandwidth, is_counted_in_bytes) {
    EXPECT_EQ(parse_bandwidth(""), 0U);
    EXPECT_EQ(parse_bandwidth("10KB"), 10U * 1024);
    EXPECT_EQ(parse_bandwidth("1.5MB"), 1536U * 1024);
    EXPECT_EQ(parse_bandwidth(".5KB"), 512U);
    EXPECT_EQ(parse_bandwidth("0.00001KB"), 1U);
    for (const char* text : {"KB", "1", "-1KB", "nanMB"}) {
        EXPECT_THROW(static_cast<void>(parse_bandwidth(text)), failure) << text;
    }
}

} // namespace
} // namespace culvert::config
