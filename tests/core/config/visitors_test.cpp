#include "core/config/config_test.hpp"

#include "config/changes.hpp"

namespace culvert::config {
namespace {

class visitor_keys : public config_test {
protected:
    static std::string with(const std::string& keys) {
        return "visitors = [{name = 'v', type = 'stcp', serverName = 's', " + keys + "}]\n";
    }
};

TEST_F(visitor_keys, default_to_loopback) {
    const value visitor = load(with("bindPort = 1"))["visitors"].elements().at(0);
    EXPECT_EQ(visitor["bindAddr"].text(), "127.0.0.1");
}

TEST_F(visitor_keys, need_a_type_a_proxy_and_a_port) {
    EXPECT_THAT(errors("visitors = [{name = 'v', bindPort = 0}]"),
                ::testing::UnorderedElementsAre(HasSubstr("visitors[0].type: required"),
                                                HasSubstr("visitors[0].serverName: required"),
                                                HasSubstr("visitors[0].bindPort: required")));
    EXPECT_THAT(error("visitors = [{name = 'v', type = 'tcp', serverName = 's', bindPort = 1}]"),
                HasSubstr("unknown visitor type \"tcp\""));
}

TEST_F(visitor_keys, for_udp_need_a_port_and_are_no_fallback) {
    const std::string sudp = "bindPort = 1}, {name = 'u', type = 'sudp', serverName = 's', ";
    EXPECT_THAT(error(with(sudp + "bindPort = -1")),
                HasSubstr("visitors[1].bindPort: a visitor for UDP needs a port of its own"));
    EXPECT_THAT(error(with(sudp + "bindPort = 2}, {name = 'x', type = 'xtcp', serverName = 's', "
                                  "bindPort = 3, fallbackTo = 'u'")),
                HasSubstr("visitors[2].fallbackTo: a visitor for UDP takes no connections"));
}

TEST_F(visitor_keys, are_told_from_those_of_proxies) {
    EXPECT_THAT(error(with("bindPort = 1, localPort = 2")),
                EndsWith("did you mean \"proxies[].localPort\"?"));
    EXPECT_THAT(error("proxies = [{name = 'p', localPort = 1, secretKey = 'k'}]"),
                EndsWith("it is for another proxy type"));
}

TEST_F(visitor_keys, have_names_of_their_own_which_start_picks_from) {
    const std::string both = "proxies = [{name = 'v', localPort = 1}]\n" + with("bindPort = 1");
    EXPECT_THAT(load("start = ['v']\n" + both)["visitors"].elements(), ::testing::SizeIs(1));
    EXPECT_THAT(load("start = ['w']\n" + both)["visitors"].elements(), IsEmpty());
    load("start = ['v']\n" + with("bindPort = 1"));
    EXPECT_THAT(loaded->warnings(), IsEmpty());
    EXPECT_THAT(error(with("bindPort = 1}, {name = 'v', type = 'stcp', enabled = false")),
                HasSubstr("visitor name [v] is duplicated"));
}

TEST_F(visitor_keys, count_in_a_reload_as_do_those_that_their_plugin_reads) {
    const std::string sudp =
        "bindPort = 1}, {name = 'u', type = 'sudp', serverName = 's', bindPort = 2";
    load(with(sudp));
    const auto running = loaded;
    load("udpMaxFlows = 5\n" + with(sudp));
    const changes found = compare(*running, *loaded);
    EXPECT_THAT(found.visitors.kept, ElementsAre("v"));
    EXPECT_THAT(found.visitors.changed, ElementsAre("u"));
    EXPECT_THAT(found.keys, ElementsAre("udpMaxFlows"));
}

} // namespace
} // namespace culvert::config
