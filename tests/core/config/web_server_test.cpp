#include "core/config/config_test.hpp"

namespace culvert::config {
namespace {

class web_server : public config_test {
protected:
    std::vector<std::string> errors_of_proxy_to(const std::string& host, const std::string& more) {
        return errors("proxies = [{name='a', localIP='" + host + "', localPort=7400}]\n" +
                      "[webServer]\naddr = '192.0.2.1'\n" + more);
    }

    web_address address_in(std::string_view text) {
        options.path = folder.write(file_name, text);
        return read_web_address(options);
    }
};

TEST_F(web_server, without_a_password_may_not_be_published) {
    for (const char* host : {"127.0.0.1", "127.9.9.9", "127.1", "::1", "::ffff:127.0.0.1",
                             "LocalHost", "localhost.", "0.0.0.0", "::", "192.0.2.1"}) {
        EXPECT_THAT(errors_of_proxy_to(host, "port = 7400"),
                    ElementsAre(AllOf(StartsWith("1: proxies[0].localPort: "),
                                      HasSubstr("webServer.password"))))
            << host;
    }
    EXPECT_THAT(errors_of_proxy_to("192.0.2.2", "port = 7400"), IsEmpty());
    EXPECT_THAT(errors_of_proxy_to("127.0.0.1", "port = 7401"), IsEmpty());
    EXPECT_THAT(errors_of_proxy_to("127.0.0.1", "port = 7400\npassword = 'p'"), IsEmpty());
}

TEST_F(web_server, needs_both_certificate_and_key) {
    EXPECT_THAT(error("webServer.tls.certFile = 'c'"),
                HasSubstr("keyFile: required with certFile"));
}

TEST_F(web_server, has_an_address_while_all_else_is_invalid) {
    remove_plugin("tcp");
    folder.write("bundled/tcp.so", "half");
    const web_address web = address_in("nope = 1\nserverPort = 'x'\n[WebServer]\nport = 7400\n"
                                       "user = 'u'\npassword = 'p'\ntls.certFile = 'c'\nodd = 1");
    EXPECT_EQ(std::tie(web.addr, web.port, web.user, web.password, web.cert_file),
              std::tuple("127.0.0.1", 7400, "u", "p", "c"));
    EXPECT_EQ(address_in("{}").port, 0);
}

TEST_F(web_server, has_no_address_if_that_cannot_be_read) {
    EXPECT_THAT(testing::failure_of([&] { address_in("{"); }), HasSubstr(":1: not valid json"));
    EXPECT_THAT(testing::failure_of([&] { address_in("webServer.port = 'x'"); }),
                HasSubstr(":1: webServer.port: expected an integer"));
}

} // namespace
} // namespace culvert::config
