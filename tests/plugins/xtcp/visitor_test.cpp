// The built plugin's visitor, with a server that refuses it or is silent, on the test host's clock.

#include "messages.hpp"

#include <culvert/test/host.hpp>

#include <gmock/gmock.h>

namespace xtcp {
namespace {

using namespace std::chrono_literals;
using culvert::test::json;

class visiting : public testing::Test {
protected:
    [[nodiscard]] culvert::test::visitor open(const json& keys) const {
        return around.open_visitor("xtcp", keys, {{"natHoleStunServer", "127.0.0.1:9"}});
    }

    /// Returns how many attempts had begun.
    static std::size_t refuse_attempts(culvert::test::visitor& asking) {
        const auto sent = asking.sent();
        for (const auto& [type, body] : sent) {
            const auto request = decode<nat_hole_visitor>(body).value();
            EXPECT_TRUE(request.pre_check);
            asking.tell(
                nat_hole_resp::type,
                encode(nat_hole_resp{.transaction_id = request.transaction_id, .error = "no"}));
        }
        return sent.size();
    }

    culvert::test::host around{CULVERT_PLUGINS "/xtcp.so"};
};

TEST_F(visiting, keeping_open_waits_between_retries_and_stops_at_the_hours_allowance) {
    auto kept = open({{"bindPort", -1},
                      {"keepTunnelOpen", true},
                      {"minRetryInterval", 90},
                      {"maxRetriesAnHour", 2}});
    EXPECT_EQ(refuse_attempts(kept), 1U);
    around.advance(89s);
    EXPECT_EQ(refuse_attempts(kept), 0U);
    for (const auto expected : {1U, 1U, 0U}) {
        around.advance(expected > 0 ? 1s : 90s);
        EXPECT_EQ(refuse_attempts(kept), expected);
        around.advance(89s);
    }
    kept.tell(CULVERT_LOGGED_IN, {});
    EXPECT_EQ(refuse_attempts(kept), 1U);
    EXPECT_THAT(kept.status(), testing::ElementsAre("no path", "", "no"));
}

TEST_F(visiting, a_question_to_a_session_that_has_ended_is_put_to_the_next) {
    auto kept = open({{"bindPort", -1}, {"keepTunnelOpen", true}});
    EXPECT_EQ(kept.sent().size(), 1U);
    kept.tell(CULVERT_LOGGED_IN, {});
    EXPECT_EQ(kept.sent().size(), 1U);
    EXPECT_EQ(kept.count("punches failed"), 0U);
}

TEST_F(visiting, a_user_falls_back_after_the_timeout_or_as_soon_as_it_is_in_vain) {
    auto guest = open({{"bindPort", 1}, {"fallbackTo", "other"}, {"fallbackTimeoutMs", 200}});
    const auto patient = around.connect(1);
    around.advance(199ms);
    EXPECT_EQ(guest.count("users relayed"), 0U);
    around.advance(1ms);
    auto second = around.connect(1);
    EXPECT_EQ(refuse_attempts(guest), 1U);
    const auto during_pause = around.connect(1);
    EXPECT_EQ(refuse_attempts(guest), 0U);
    EXPECT_EQ(guest.count("users relayed"), 3U);

    const auto first = guest.fallen_back();
    second.send("hello");
    EXPECT_EQ(guest.fallen_back().receive(), "hello");
}

TEST_F(visiting, each_user_of_a_refused_visitor_is_reset_at_once) {
    auto guest = open({{"bindPort", 1}});
    for (int count = 0; count < 3; ++count) {
        auto user = around.connect(1);
        EXPECT_EQ(refuse_attempts(guest), 1U);
        EXPECT_TRUE(user.was_cut());
    }
}

TEST_F(visiting, a_user_waits_20_s_while_attempts_go_on_with_growing_pauses) {
    auto guest = open({{"bindPort", 1}});
    auto user = around.connect(1);
    around.advance(19s);
    EXPECT_EQ(guest.sent().size(), 3U) << "5 s each, with 1 s and 2 s in between";
    EXPECT_FALSE(user.was_cut());
    around.advance(1s);
    EXPECT_TRUE(user.was_cut());
    around.advance(1h);
    EXPECT_THAT(guest.sent(), testing::IsEmpty());
}

} // namespace
} // namespace xtcp
