#include <culvert/http/target.hpp>

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace culvert::test {
namespace {

std::optional<http::target> target_in(std::string_view method, std::string_view text,
                                      std::string_view host = "from.host") {
    http::request_head request;
    request.method = method;
    request.target = text;
    request.fields = {{"host", host}};
    return target_of(request);
}

TEST(target_test, the_host_comes_from_the_target_before_the_header) {
    EXPECT_EQ(target_in("GET", "/a?b")->authority, "from.host");
    EXPECT_EQ(target_in("GET", "/a?b")->path, "/a");
    EXPECT_EQ(target_in("GET", "http://url:80/a?b")->authority, "url:80");
    EXPECT_EQ(target_in("GET", "http://url:80/a?b")->resource, "/a?b");
    EXPECT_EQ(target_in("GET", "http://url?/a")->path, "/");
    EXPECT_EQ(target_in("CONNECT", "[::1]:443")->authority, "[::1]:443");
    EXPECT_TRUE(target_in("CONNECT", "[::1]:443")->for_proxy);
    EXPECT_TRUE(target_in("OPTIONS", "*"));
}

TEST(target_test, a_malformed_one_is_refused) {
    for (const auto* text : {"a", "*", "http:/a", "http:///a", "http://u@h/", "/a#/../b"}) {
        EXPECT_FALSE(target_in("GET", text)) << text;
    }
    for (const auto* host : {"a b", "a/b", "a@b", "<a>", "a:80,b", "a,b", "a:b", "%61", "a.."}) {
        EXPECT_FALSE(target_in("GET", "/", host)) << host;
    }
}

TEST(target_test, spellings_of_a_path_have_one_normal_form) {
    for (const auto* path : {"/a/b", "//a//b", "/%61/b", "/a%2Fb", "/./a/./b", "/x/../a/b",
                             "/../../a/b", "/x/%2e%2E/a/b", "/x/..%2fa/b"}) {
        EXPECT_EQ(http::normal_path(path), "/a/b") << path;
    }
    EXPECT_EQ(http::normal_path("/a/b/.."), "/a/");
    EXPECT_EQ(http::normal_path("/a//"), "/a/");
    EXPECT_EQ(http::normal_path("/.."), "/");
    EXPECT_EQ(http::normal_path("/.a/%2561/%zz/%4"), "/.a/%61/%zz/%4");
}

TEST(target_test, other_readings_cover_how_servers_differ) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"/open/..\\shut", "/shut"},
        {"/open/..%5cshut", "/shut"},
        {"/open/..;x/shut", "/shut"},
        {"/shut//../open", "/shut/open"},
        {"/shut/..%2fopen", "/shut/..%2fopen"},
        {"/shut/../open", "/shut/../open"},
        {"/%73hut/%2e%2e/open", "/shut/../open"},
        {"/x/../shut/%2e%2e/open", "/shut/%2e%2e/open"},
        {"/%6fpen", "/%6fpen"},
        {"//open/shut", "/shut"},
        {"/\\open\\shut", "/shut"},
    };
    for (const auto& [path, reading] : cases) {
        EXPECT_THAT(http::other_readings(path), ::testing::Optional(::testing::Contains(reading)));
    }
    for (const auto* path : {"/a/b.c", "/.well-known/a", "/a%20b/%C3%A9/%7Ec"}) {
        EXPECT_THAT(http::other_readings(path), ::testing::Optional(::testing::IsEmpty())) << path;
    }
}

TEST(target_test, a_long_path_may_be_odd_in_only_a_few_ways) {
    std::string path = "//%61/%2e%2f;\\";
    path.resize(512, 'a');
    EXPECT_TRUE(http::other_readings(path));
    EXPECT_FALSE(http::other_readings(path + 'a'));
    EXPECT_TRUE(http::other_readings("/a;b/..%2f" + std::string(8000, 'a')));
    EXPECT_TRUE(http::other_readings("/a%2f" + std::string(60'000, 'a')));
}

TEST(target_test, a_normal_path_has_no_step_left_to_take) {
    EXPECT_TRUE(rc::check([] {
        const auto pieces = *rc::gen::container<std::vector<std::string>>(
            rc::gen::element<std::string>("/", ".", "..", "a", "%2e", "%2F", ";", "\\"));
        std::string path = "/";
        for (const auto& piece : pieces) {
            path += piece;
        }
        const auto normal = http::normal_path(path);
        RC_ASSERT(normal.starts_with('/'));
        RC_ASSERT(normal.find("//") == std::string::npos);
        RC_ASSERT((normal + '/').find("/./") == std::string::npos);
        RC_ASSERT((normal + '/').find("/../") == std::string::npos);
        RC_ASSERT(http::normal_path(normal) == normal);
    }));
}

} // namespace
} // namespace culvert::test
