#include "client/health_probe.hpp"

#include <gmock/gmock.h>

namespace culvert::test {
namespace {

/// Where a redirect from http://site.test/a/b?q, served at 10.0.0.1:8080, leads.
std::string redirect_to(std::string_view location, const std::string& host = "10.0.0.1") {
    const auto next = client::redirected({8080, "site.test", "/a/b?q"}, host, location);
    return std::to_string(next.port) + " " + next.authority + " " + next.path;
}

TEST(health_redirect_test, a_relative_one_is_resolved_as_in_rfc_3986) {
    for (const auto& [location, path] : std::map<std::string, std::string>{
             {"/c", "/c"},
             {"c", "/a/c"},
             {"./c/", "/a/c/"},
             {"..", "/"},
             {"../../c?d=/../e", "/c?d=/../e"},
             {"?r", "/a/b?r"},
             {"/c#part", "/c"},
             {"c?time=1:2", "/a/c?time=1:2"},
             {"/two words\xff", "/two%20words%FF"},
         }) {
        EXPECT_EQ(redirect_to(location), "8080 site.test " + path) << location;
    }
}

TEST(health_redirect_test, the_name_that_was_asked_for_means_the_same_service) {
    EXPECT_EQ(redirect_to("HTTP://Site.test/c"), "8080 site.test /c");
    EXPECT_EQ(redirect_to("//site.test"), "8080 site.test /");
}

TEST(health_redirect_test, may_lead_to_another_port_of_the_same_machine) {
    EXPECT_EQ(redirect_to("http://10.0.0.1:81/c"), "81 10.0.0.1:81 /c");
    EXPECT_EQ(redirect_to("http://10.0.0.1?c"), "80 10.0.0.1 /?c");
    EXPECT_EQ(redirect_to("http://[::1]/", "::1"), "80 [::1] /");
    EXPECT_EQ(redirect_to("http://[::1]:81/", "::1"), "81 [::1]:81 /");
}

TEST(health_redirect_test, never_leads_to_another_machine_or_scheme) {
    for (const auto* location :
         {"http://other.test/", "//10.0.0.2:8080/", "http://10.0.0.1@other.test/",
          "http://10.0.0.1:99999/", "http://", "https://site.test/", "file:c"}) {
        EXPECT_THAT([&] { redirect_to(location); },
                    ::testing::ThrowsMessage<failure>(::testing::HasSubstr("does not follow")))
            << location;
    }
}

} // namespace
} // namespace culvert::test
