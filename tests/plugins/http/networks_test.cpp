#include "networks.hpp"

#include <gtest/gtest.h>

namespace culvert::test {
namespace {

TEST(networks_test, an_address_matches_by_its_leading_bits) {
    http::networks set;
    ASSERT_TRUE(set.add("192.0.2.64/27") && set.add("198.51.100.7") && set.add("2001:db8::/33"));
    for (const auto* ip : {"192.0.2.64", "192.0.2.95", "198.51.100.7", "2001:db8:7fff::1"}) {
        EXPECT_TRUE(set.contain(*parse_ip(ip, 0))) << ip;
    }
    for (const auto* ip : {"192.0.2.63", "192.0.2.96", "198.51.100.8", "2001:db8:8000::"}) {
        EXPECT_FALSE(set.contain(*parse_ip(ip, 0))) << ip;
    }
}

TEST(networks_test, all_of_ipv4_is_none_of_ipv6) {
    http::networks set;
    ASSERT_TRUE(set.add("0.0.0.0/0"));
    EXPECT_TRUE(set.contain(*parse_ip("203.0.113.1", 0)));
    EXPECT_FALSE(set.contain(*parse_ip("2001:db8::1", 0)));
}

TEST(networks_test, what_is_no_network_is_refused) {
    for (const auto* text : {"", "host", "192.0.2.0/33", "192.0.2.0/", "::/129", "::/1x"}) {
        EXPECT_FALSE(http::networks().add(text)) << text;
    }
}

} // namespace
} // namespace culvert::test
