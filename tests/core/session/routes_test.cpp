// The server's routes, as the SDK finds them.

#include "plugin/values.hpp"
#include "server/forwarding.hpp"
#include "support/loop_test.hpp"
#include "support/setup.hpp"

#include <culvert/secret.hpp>
#include <culvert/vhost.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <rapidcheck.h>

namespace culvert::server {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

std::string name_of(const route& found) {
    return found ? found.definition()["name"].text() : "none";
}

class route_table : public test::loop_test {
protected:
    ~route_table() override { end_step(); }

    /// Runs what has been posted to the loop.
    void end_step() {
        bool is_over = false;
        loops.first().post([&] { is_over = true; });
        EXPECT_TRUE(run_until([&] { return is_over; }));
    }

    target_ptr proxy(const std::string& name, const std::string& group = {}) {
        const auto keys = std::make_shared<json>(
            json{{"name", name}, {"type", "web"}, {"loadBalancer", {{"group", group}}}});
        const auto owner = std::make_shared<session_card>(session_card{.home = &loops.first()});
        return std::make_shared<target>(
            tools, owner, std::shared_ptr<const culvert_value>(keys, plugin::as_value(keys.get())),
            0);
    }

    handle lease(const target_ptr& holder, const route_key& key, std::string_view terms = {}) {
        return box<routes::seat>(all, key, routes::application{.proxy = holder, .terms = terms});
    }

    static std::string found(std::string_view host, std::string_view user = {},
                             std::string_view path = {}) {
        return name_of(find_host("web", host, user, path));
    }

    /// The members that one user would try.
    static std::string tries() {
        std::string names;
        for (auto next = find_host("web", "a.test"); next; next = next.alternative()) {
            names += name_of(next);
        }
        return names;
    }

    static constexpr route_key site{"web", "a.test", ""};

    session::current_setup tools{test::load_setup(CULVERT_SERVER)};
    routes all;
    handle published = publish(all);
};

TEST_F(route_table, finds_the_longest_prefix_among_any) {
    const auto short_text =
        rc::gen::resize(6, rc::gen::container<std::string>(rc::gen::element('a', 'b', '\xff')));
    EXPECT_TRUE(rc::check([&] {
        const auto prefixes = *rc::gen::container<std::set<std::string>>(short_text);
        const auto path = *short_text + *short_text;
        std::vector<handle> leases;
        std::string longest = "none";
        for (const auto& prefix : prefixes) {
            leases.push_back(lease(proxy(prefix), {"web", "a.test", prefix}));
            longest = path.starts_with(prefix) ? prefix : longest;
        }
        const auto chosen = found("a.test", "", path);
        leases.clear();
        end_step();
        RC_ASSERT(chosen == longest);
    }));
}

TEST_F(route_table, prefers_the_exact_host_then_the_user_and_falls_through_to_wildcards) {
    const auto exact = lease(proxy("exact"), {"web", "a.b.test", "/app"});
    const auto bobs = lease(proxy("bobs"), {"web/bob", "a.b.test", ""});
    const auto wild = lease(proxy("wild"), {"web", "*.b.test", ""});
    const auto too_wide = lease(proxy("too wide"), {"web", "*.test", ""});
    EXPECT_EQ(found("a.b.test", "", "/apple"), "exact");
    EXPECT_EQ(found("a.b.test", "eve", "/app"), "exact");
    EXPECT_EQ(found("a.b.test", "bob", "/app"), "bobs");
    EXPECT_EQ(found("a.b.test", "", "/other"), "wild");
    EXPECT_EQ(found(std::string(5000, '.') + "x.b.test"), "wild");
    EXPECT_EQ(found("b.test"), "none");
    const auto any = lease(proxy("any"), {"web", "*", ""});
    EXPECT_EQ(found("b.test"), "any");
    EXPECT_EQ(found(""), "any");
}

TEST_F(route_table, shares_a_key_only_within_a_group_on_equal_terms) {
    const auto first = proxy("a", "g");
    const auto held = lease(first, site, "terms");
    const auto refusal = [&](const target_ptr& asking, std::string_view terms) {
        return test::failure_of([&] { lease(asking, site, terms); });
    };
    EXPECT_EQ(refusal(proxy("b"), "terms"), "router config conflict");
    EXPECT_EQ(refusal(proxy("b", "h"), "terms"), "router config conflict");
    EXPECT_EQ(refusal(first, "terms"), "router config conflict");
    EXPECT_EQ(refusal(proxy("b", "g"), "other"), "group params invalid");
    EXPECT_EQ(refusal(proxy("b", "g"), "terms"), "");
}

TEST_F(route_table, gives_members_turns_and_each_user_every_member_once) {
    const auto first = lease(proxy("a", "g"), site);
    const auto slow = proxy("b", "g");
    auto second = lease(slow, site);
    const auto third = lease(proxy("c", "g"), site);
    EXPECT_EQ(tries(), "abc");
    EXPECT_EQ(name_of(foresee_host("web", "a.test")), "b");
    EXPECT_EQ(tries(), "bca");
    EXPECT_EQ(tries(), "cab");
    slow->rest();
    EXPECT_EQ(tries(), "abc");
    EXPECT_EQ(tries(), "cab");

    const auto under_way = find_host("web", "a.test");
    second.reset();
    EXPECT_EQ(name_of(under_way.alternative()), "c");
    EXPECT_EQ(name_of(under_way.alternative().alternative()), "none");
}

TEST_F(route_table, leaves_no_gap_before_a_successor_and_forgets_a_key_after_the_step) {
    lease(proxy("old"), site).reset();
    EXPECT_EQ(found("a.test"), "old");
    auto successor = lease(proxy("new"), site);
    EXPECT_EQ(found("a.test"), "new");
    end_step();
    EXPECT_EQ(found("a.test"), "new");
    successor.reset();
    end_step();
    EXPECT_EQ(found("a.test"), "none");
}

TEST_F(route_table, never_fails_over_to_a_later_holder_of_the_key) {
    auto held = lease(proxy("a", "g"), site, "old password");
    const auto under_way = find_host("web", "a.test");
    held.reset();
    held = lease(proxy("b", "g"), site, "new password");
    EXPECT_EQ(name_of(under_way.alternative()), "none");
}

TEST_F(route_table, releases_attachments_from_the_loop_once_the_proxy_has_closed) {
    const auto holder = proxy("a");
    const auto held = lease(holder, site);
    const auto way = find_host("web", "a.test");
    const auto state = std::make_shared<int>();
    const auto attach = [&] { way.attach(&site, box<std::shared_ptr<int>>(state)); };
    attach();
    attach();
    EXPECT_EQ(state.use_count(), 2);
    EXPECT_EQ(way.attachment(&all), nullptr);

    holder->close();
    EXPECT_FALSE(way.is_open());
    end_step();
    EXPECT_EQ(state.use_count(), 1);
    attach();
    EXPECT_NE(way.attachment(&site), nullptr);
    end_step();
    EXPECT_EQ(state.use_count(), 1);
}

std::vector<std::string> domains(const json& proxy, const std::string& parent = "Tunnel.test") {
    const json config{{"subDomainHost", parent}};
    return domains_of(value(plugin::as_value(&proxy)), value(plugin::as_value(&config)));
}

TEST(host_names, are_canonical_and_listed_once) {
    EXPECT_EQ(canonical_host("WWW.A.test.:8080"), "www.a.test");
    EXPECT_EQ(canonical_host("[::1]:80"), "[::1]");
    EXPECT_THAT(domains({{"customDomains", {"A.test", "a.test.", ""}}, {"subdomain", "Me"}}),
                ElementsAre("a.test", "me.tunnel.test"));
    EXPECT_EQ(public_addresses({"a", "b"}, 8080), "a:8080,b:8080");
    EXPECT_EQ(public_addresses({"a"}, 443), "a");
}

TEST(host_names, keep_to_the_rules_for_subdomains) {
    const auto refusal = [](const json& proxy, const std::string& parent = "tunnel.test") {
        return test::failure_of([&] { domains(proxy, parent); });
    };
    EXPECT_THAT(refusal({{"customDomains", {"x.TUNNEL.test.:1"}}}), HasSubstr("should not belong"));
    EXPECT_THAT(refusal({{"subdomain", "a.b"}}), HasSubstr("not supported in subdomain"));
    EXPECT_THAT(refusal({{"subdomain", "localhost:"}}), HasSubstr("not supported in subdomain"));
    EXPECT_THAT(refusal({{"subdomain", "a"}}, ""), HasSubstr("not enabled in server"));
    EXPECT_THAT(refusal({{"subdomain", std::string(250, 'a')}}), HasSubstr("longer than"));
    EXPECT_THAT(refusal(json::object()), HasSubstr("both empty"));
}

TEST(secrets, are_the_same_only_if_they_are_equal) {
    for (const std::string_view one : {"", "a", "aa", "ab", "abb", "b"}) {
        for (const std::string_view other : {"", "a", "aa", "ab", "abb", "b"}) {
            EXPECT_EQ(same_secret(one, other), one == other) << one << " and " << other;
        }
    }
}

} // namespace
} // namespace culvert::server
