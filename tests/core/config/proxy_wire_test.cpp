#include "core/config/config_test.hpp"

#include <rapidcheck.h>

namespace culvert::config {
namespace {

class proxy_on_the_wire : public config_test {
protected:
    proxy_on_the_wire() {
        folder.write("extra/beacon.so", testing::beacon_plugin());
        options.side = CULVERT_SERVER;
        load(plugin_dirs);
        server = loaded;
        options.side = CULVERT_CLIENT;
    }

    std::string send(const std::string& keys) {
        const value root = load(plugin_dirs + "[[proxies]]\nname = 'web'\nlocalPort = 80\n" + keys);
        return loaded->proxy_to_wire(root["proxies"].elements().at(0), "me.web");
    }

    /// Valid until the next call.
    value receive(std::string_view body) {
        received = server->proxy_from_wire(body);
        return value(received.get());
    }

    std::string refusal(std::string_view body) {
        return testing::failure_of([&] { receive(body); });
    }

    const std::string plugin_dirs = "pluginDirs = ['extra']\n";
    std::shared_ptr<const configuration> server;
    std::shared_ptr<const culvert_value> received;
};

TEST_F(proxy_on_the_wire, leaves_out_zero_values_and_local_keys) {
    EXPECT_EQ(send("localIP = '10.0.0.1'\nmetadatas = {}\ntransport.useCompression = false"),
              R"({"proxy_name":"me.web","proxy_type":"tcp"})");
}

TEST_F(proxy_on_the_wire, has_frps_field_names) {
    const std::string body =
        send("remotePort = 8080\nmetadatas.Key = 'v'\n[proxies.transport]\nuseEncryption = true\n"
             "bandwidthLimit = '1MB'\nbandwidthLimitMode = 'server'");
    EXPECT_EQ(body, R"({"bandwidth_limit":"1MB","bandwidth_limit_mode":"server",)"
                    R"("metas":{"Key":"v"},"proxy_name":"me.web","proxy_type":"tcp",)"
                    R"("remote_port":8080,"use_encryption":true})");

    const value proxy = receive(body);
    EXPECT_EQ(proxy["name"].text(), "me.web");
    EXPECT_EQ(proxy["remotePort"].integer(), 8080);
    EXPECT_EQ(proxy["metadatas"]["Key"].text(), "v");
    EXPECT_TRUE(proxy["transport"]["useEncryption"].boolean());
    EXPECT_FALSE(proxy["localIP"].present());
}

TEST_F(proxy_on_the_wire, carries_a_third_partys_keys_in_one_field) {
    const std::string body =
        send("type = 'beacon'\ncolour = 'red'\nblink = false\nsecretKey = 's'\nlampFile = 'f'");
    EXPECT_EQ(body, R"({"culvert_options":{"blink":false,"colour":"red"},)"
                    R"("proxy_name":"me.web","proxy_type":"beacon","sk":"s"})");

    const value proxy = receive(body);
    EXPECT_EQ(proxy["colour"].text(), "red");
    EXPECT_EQ(proxy["secretKey"].text(), "s");
    EXPECT_FALSE(proxy["blink"].boolean());
    EXPECT_FALSE(proxy["lampFile"].present());
}

TEST_F(proxy_on_the_wire, is_held_to_the_servers_schema) {
    const std::string start = R"({"proxy_name": "a", "proxy_type": "beacon", "culvert_options": )";
    EXPECT_EQ(refusal(start + R"({"colour": "blue"}})"), "colour: expected one of red, green");
    EXPECT_THAT(refusal(start + "null}"), StartsWith("colour: required"));
    EXPECT_THAT(refusal(start + R"({"lampFile": "f"}})"), EndsWith("has no option lampFile"));
    EXPECT_THAT(refusal(start + "[1]}"), StartsWith("malformed proxy"));
    EXPECT_THAT(refusal("{}"), StartsWith("name: required"));
    EXPECT_THAT(refusal(R"({"proxy_name": "a", "remote_port": 65536})"),
                StartsWith("remotePort: "));
}

TEST_F(proxy_on_the_wire, may_be_written_as_old_clients_do) {
    const value proxy = receive(R"({"Proxy_Name": "a", "proxy_type": "", "remote_port": 0,
        "group": "", "metas": null, "bandwidth_limit_mode": "", "sk": "", "novel": [{"x": 1}]})");
    EXPECT_EQ(proxy["name"].text(), "a");
    EXPECT_EQ(proxy["type"].text(), "tcp");
    EXPECT_EQ(proxy["transport"]["bandwidthLimitMode"].text(), "client");
}

TEST_F(proxy_on_the_wire, is_refused_for_what_the_server_cannot_do) {
    EXPECT_EQ(refusal(R"({"proxy_name": "a", "proxy_type": "x\n"})"), R"(unknown proxy type: x\n)");

    options.side = CULVERT_SERVER;
    remove_plugin("compression");
    load("");
    server = loaded;
    EXPECT_THAT(refusal(R"({"proxy_name": "a", "use_compression": true})"),
                HasSubstr("no plugin for compression"));
}

TEST_F(proxy_on_the_wire, is_refused_when_malformed) {
    for (const std::string& body : {std::string(), std::string("[]"), std::string(10'000, '['),
                                    std::string(R"({"proxy_type": 1})")}) {
        EXPECT_THAT(refusal(body), StartsWith("malformed proxy: "));
    }
}

TEST_F(proxy_on_the_wire, is_taken_or_refused_whatever_its_fields_hold) {
    const auto field = rc::gen::element<std::string>("proxy_name", "proxy_type", "remote_port",
                                                     "metas", "bandwidth_limit", "culvert_options");
    const auto content =
        rc::gen::element<std::string>("null", "0", "-1", "1e99", "true", R"("")", R"("beacon")",
                                      "[]", "[[]]", R"({"blink": {}})");
    EXPECT_TRUE(rc::check([&] {
        const std::string body = "{\"" + *field + "\":" + *content + ",\"" + *field +
                                 "\":" + *content + R"(, "proxy_name": "a"})";
        if (refusal(body).empty()) {
            RC_ASSERT(!value(received.get())["name"].text().empty());
        }
    }));
}

} // namespace
} // namespace culvert::config
