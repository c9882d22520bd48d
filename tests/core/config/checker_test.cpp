#include "core/config/config_test.hpp"

#include "config/nearest.hpp"

#include <rapidcheck.h>

namespace culvert::config {
namespace {

using config_keys = config_test;

constexpr const char* a_proxy = "[[proxies]]\nname = 'web'\nlocalPort = 80\n";

std::string proxy_with(const std::string& line) {
    return a_proxy + line;
}

TEST_F(config_keys, get_their_defaults_even_in_absent_groups) {
    const value client = load(a_proxy);
    EXPECT_EQ(client["serverPort"].integer(), 7000);
    EXPECT_EQ(client["auth"]["method"].text(), "token");
    EXPECT_TRUE(client["transport"]["tls"]["disableCustomTLSFirstByte"].boolean());
    EXPECT_FALSE(client["loginFailExit"].present());
    EXPECT_FALSE(client["transport"]["heartbeatTimeout"].present());
    const value proxy = client["proxies"].elements().at(0);
    EXPECT_EQ(proxy["type"].text(), "tcp");
    EXPECT_EQ(proxy["transport"]["bandwidthLimitMode"].text(), "client");

    options.side = CULVERT_SERVER;
    const value server = load("{}");
    EXPECT_EQ(server["bindPort"].integer(), 7000);
    EXPECT_EQ(server["transport"]["tcpKeepalive"].integer(), 7200);
    EXPECT_FALSE(server["proxyBindAddr"].present());
}

TEST_F(config_keys, take_zero_empty_and_null_for_the_default_but_not_false) {
    const value root = load(R"({"serverPort": 0, "log": {"level": ""}, "auth": null,
        "transport": {"tcpMux": false, "heartbeatTimeout": 0, "tls": {"fingerprint": ""}}})");
    EXPECT_EQ(root["serverPort"].integer(), 7000);
    EXPECT_EQ(root["log"]["level"].text(), "info");
    EXPECT_EQ(root["auth"]["method"].text(), "token");
    EXPECT_FALSE(root["transport"]["tcpMux"].boolean());
    EXPECT_FALSE(root["transport"]["heartbeatTimeout"].present());
}

TEST_F(config_keys, match_in_any_case_but_free_form_ones_keep_theirs) {
    const value root = load(R"({"SERVERADDR": "a", "Metadatas": {"Key": "x", "key": ""},
        "Proxies": [{"NAME": "n", "Type": "tcp", "localport": 1, "RemotePORT": 2}]})");
    EXPECT_EQ(root["serverAddr"].text(), "a");
    EXPECT_THAT(root["metadatas"].keys(), ElementsAre("Key", "key"));
    EXPECT_EQ(root["proxies"].elements().at(0)["remotePort"].integer(), 2);
}

TEST_F(config_keys, are_all_reported_at_once_in_the_order_of_their_lines) {
    EXPECT_THAT(
        errors("serverPort = 70000\nauth.token = 12345\nlog.level = 'inf'\n"
               "[[proxies]]\nlocalPort = '80'\nremotPort = 1\n"),
        ElementsAre("1: serverPort: expected an integer from 0 to 65535",
                    "2: auth.token: expected a string, found an integer; put it in quotes",
                    "3: log.level: expected one of trace, debug, info, warn, error; did you mean "
                    "\"info\"?",
                    "4: proxies[0].name: required; expected a string of 1 to 512 bytes",
                    "5: proxies[0].localPort: expected an integer from 1 to 65535, found a string",
                    "6: proxies[0].remotPort: unknown key; did you mean \"remotePort\"?"));
}

TEST_F(config_keys, that_are_unknown_get_the_nearest_valid_one) {
    const std::pair<std::string, const char*> cases[] = {
        {"server_addr = 'a'", R"("serverAddr"?)"},
        {"token = 'a'", R"("auth.token"?)"},
        {"tls_enable = true", R"("transport.tls.enable"?)"},
        {"remotePort = 1", R"("proxies[].remotePort"?)"},
        {R"({"auth.token": "a"})", R"("auth.token", with an object for each part?)"},
        {proxy_with("local_port = 1"), R"("localPort"?)"},
        {proxy_with("enable = true"), R"("enabled"?)"},
        {proxy_with("use_encryption = true"), R"("proxies[].transport.useEncryption"?)"},
        {proxy_with("serverAddr = 'a'"), R"("serverAddr", at the top level?)"},
    };
    for (const auto& [text, advice] : cases) {
        EXPECT_THAT(error(text), EndsWith(std::string("unknown key; did you mean ") + advice));
    }
    EXPECT_EQ(error("sshTunnelGateway.port = 1"), "1: sshTunnelGateway: unknown key");
}

TEST_F(config_keys, that_are_unknown_only_warn_when_not_strict) {
    options.strict = false;
    EXPECT_FALSE(load("\nsshTunnelGateway.port = 1")["sshTunnelGateway"].present());
    EXPECT_THAT(loaded->warnings(), ElementsAre(EndsWith(":2: sshTunnelGateway: unknown key")));
}

TEST_F(config_keys, may_not_be_given_twice) {
    EXPECT_EQ(error("{\"user\": \"a\",\n\"user\": \"b\"}"),
              "2: user: given twice; the first is on line 1");
    EXPECT_EQ(error("user = 'a'\nUser = 'b'"), "2: user: given twice; the first is on line 1");
    EXPECT_THAT(error(R"({"metadatas": {"a": "1", "a": "2"}})"), HasSubstr("a: given twice"));
}

TEST_F(config_keys, are_escaped_and_cut_short_in_messages) {
    EXPECT_EQ(error(R"({"a\n\u001b[0mb": 1})"), R"(1: a\n\x1b[0mb: unknown key)");
    EXPECT_LT(error(std::string(100'000, 'k') + " = 1").size(), 120U);
}

TEST_F(config_keys, refuse_values_of_the_wrong_shape) {
    EXPECT_THAT(error("transport = 5"), EndsWith("expected an object, found an integer"));
    EXPECT_THAT(error("proxies.name = 'a'"), EndsWith("expected an array, found an object"));
    EXPECT_THAT(error(R"({"proxies": [null]})"), EndsWith("expected an object, found null"));
    EXPECT_THAT(error("serverPort = 1.5"), EndsWith("found a floating-point number"));
    EXPECT_THAT(error("loginFailExit = 0"), HasSubstr("expected true or false"));
    EXPECT_THAT(error(R"({"serverPort": 18446744073709551615})"), HasSubstr("0 to 65535"));
    EXPECT_THAT(error(R"({"user": "a\u0000b"})"), HasSubstr("NUL"));
}

TEST_F(config_keys, count_the_length_of_a_name_in_bytes) {
    std::string name;
    while (name.size() < 512) {
        name += "é";
    }
    EXPECT_THAT(errors("[[proxies]]\nlocalPort = 1\nname = '" + name + "'"), IsEmpty());
    EXPECT_THAT(error("[[proxies]]\nlocalPort = 1\nname = 'x" + name + "'"), EndsWith("512 bytes"));
}

TEST_F(config_keys, take_a_fingerprint_as_tools_print_it) {
    const auto with = [](const std::string& text) {
        return "transport.tls.fingerprint = '" + text + "'";
    };
    std::string with_colons = "AB";
    while (with_colons.size() < 95) {
        with_colons += ":0f";
    }
    EXPECT_THAT(errors(with(std::string(64, 'a'))), IsEmpty());
    EXPECT_THAT(errors(with("sha256:" + with_colons)), IsEmpty());
    EXPECT_THAT(error(with(std::string(63, 'a'))), HasSubstr("expected 64 hex digits"));
    EXPECT_THAT(error(with(std::string(1'000'000, 'a'))), HasSubstr("expected 64 hex digits"));
}

TEST_F(config_keys, may_need_each_other) {
    EXPECT_THAT(error("transport.tls.certFile = 'a'\ntransport.tls.keyFile = ''"),
                StartsWith("2: transport.tls.keyFile: required with certFile"));
}

TEST_F(config_keys, that_name_a_plugin_list_what_is_installed) {
    EXPECT_THAT(error(proxy_with("type = 'tpc'\nremotePort = 1")),
                AllOf(StartsWith(R"(4: proxies[0].type: unknown proxy type "tpc" (installed: )"),
                      EndsWith(R"(did you mean "tcp"?)")));
    EXPECT_THAT(error("auth.method = 'magic'"), HasSubstr(R"(unknown auth method "magic")"));
    EXPECT_THAT(error("transport.protocol = 'pigeon'"), HasSubstr(R"(unknown transport "pigeon")"));
}

TEST_F(config_keys, go_away_with_their_plugin) {
    remove_plugin("tcp");
    EXPECT_THAT(error(proxy_with("type = 'tcp'")), HasSubstr(R"(unknown proxy type "tcp")"));
    remove_plugin("auth-token");
    EXPECT_THAT(errors("auth.token = 'a'"),
                ElementsAre(HasSubstr("unknown key"), HasSubstr(R"(unknown auth method "token")")));
}

TEST_F(config_keys, come_with_plugins_in_a_folder_beside_the_file) {
    folder.write("extra/beacon.so", testing::beacon_plugin());
    EXPECT_THAT(error("pluginDirs = ['extra']\n" + proxy_with("colour = 'red'")),
                EndsWith("colour: unknown key; it is for another proxy type"));
    options.side = CULVERT_SERVER;
    EXPECT_EQ(load("pluginDirs = ['extra']")["beaconPort"].integer(), 9000);
    EXPECT_THAT(error("pluginDirs = ['gone']"), StartsWith("1: pluginDirs[0]: there is no folder"));
}

TEST_F(config_keys, of_the_core_cannot_be_claimed_by_a_plugin) {
    const std::string file = folder.write("extra/greedy.so", testing::plugin_with(R"({
        "name": "greedy", "version": "1", "abi": 1, "provides": [{"interface": "x", "name": "x"}],
        "schema": {"definitions": {"client":
            {"type": "object", "properties": {"user": {"type": "string"}}}}}})"));
    EXPECT_THAT(testing::failure_of([&] { load("pluginDirs = ['extra']"); }),
                EndsWith(file + " both claim the key user"));
}

TEST(nearest_word, survives_any_one_slip) {
    const std::vector<std::string> keys{"localIP", "localPort", "remotePort", "annotations"};
    EXPECT_TRUE(rc::check([&] {
        const std::string meant = *rc::gen::elementOf(keys);
        const auto at = *rc::gen::inRange<std::size_t>(0, meant.size() - 1);
        std::string swapped = meant;
        std::swap(swapped[at], swapped[at + 1]);
        RC_ASSERT(nearest(swapped, keys) == meant);
        RC_ASSERT(nearest(std::string(meant).erase(at, 1), keys) == meant);
        RC_ASSERT(nearest(std::string(meant).insert(at, "z"), keys) == meant);
    }));
}

} // namespace
} // namespace culvert::config
