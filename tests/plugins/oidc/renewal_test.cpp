// When each end asks the provider, and what it does meanwhile. The test plays the provider.

#include "checker.hpp"
#include "signer.hpp"
#include "support/loop_test.hpp"

#include <rhonabwy.h>

#include <deque>
#include <optional>

namespace culvert::oidc {
namespace {

using namespace std::chrono_literals;

constexpr pacing unpaced{.after_success = {}, .after_failure = {}};

class signing_key : pinned {
public:
    signing_key() {
        r_jwk_init(&secret_);
        r_jwk_init(&published_);
        r_jwk_generate_key_pair(secret_, published_, R_KEY_TYPE_EC, 256, nullptr);
    }
    ~signing_key() {
        r_jwk_free(secret_);
        r_jwk_free(published_);
    }

    [[nodiscard]] supplied<key_set> as_set() const {
        return {.fresh = std::make_shared<key_set>(
                    R"({"keys": [)" + taken(r_jwk_export_to_json_str(published_, 0)) + "]}")};
    }

    [[nodiscard]] std::string token() const {
        jwt_t* made = nullptr;
        r_jwt_init(&made);
        const on_exit release([&] { r_jwt_free(made); });
        r_jwt_set_sign_alg(made, R_JWA_ALG_ES256);
        r_jwt_set_claim_str_value(made, "sub", "ann");
        return taken(r_jwt_serialize_signed(made, secret_, 0));
    }

private:
    static std::string taken(char* raw) {
        const on_exit release([&] { r_free(raw); });
        return raw;
    }

    jwk_t* secret_ = nullptr;
    jwk_t* published_ = nullptr;
};

struct question {
    std::optional<verdict> answer;
    handle asking;
};

template <class T>
class renewal_test : public test::loop_test {
protected:
    supplier<T> provider() {
        return [this](supply_handler<T> done) {
            ++requests;
            open_ = std::move(done);
        };
    }

    void respond(supplied<T> outcome) {
        ASSERT_TRUE(run_until([&] { return open_ != nullptr; }));
        std::exchange(open_, nullptr)(std::move(outcome));
    }

    question& ask(const std::function<handle(const verdict_handler&)>& call) {
        auto& asked = questions_.emplace_back();
        asked.asking = call([&asked](const verdict& given) { asked.answer = given; });
        return asked;
    }

    verdict awaited(const question& asked) {
        EXPECT_TRUE(run_until([&] { return asked.answer.has_value(); }));
        return asked.answer.value_or(verdict());
    }

    int requests = 0;

private:
    supply_handler<T> open_;
    std::deque<question> questions_;
};

class oidc_checker : public renewal_test<key_set> {
protected:
    void start(key_policy policy) {
        server_.emplace(provider(), expectations{.checks_times = false}, policy);
    }

    question& show(const signing_key& key, culvert_purpose purpose = CULVERT_FOR_LOGIN) {
        return ask([&](const auto& reply) {
            return server_->check({.purpose = purpose, .credential = key.token()}, reply);
        });
    }

    signing_key first;
    signing_key second;

private:
    test::part<checker> server_;
};

TEST_F(oidc_checker, asks_once_for_all_who_wait_and_then_answers_at_once) {
    start({});
    const auto& one = show(first);
    const auto& other = show(second);
    respond(first.as_set());
    EXPECT_EQ(awaited(one).identity, "ann");
    EXPECT_NE(awaited(other).refusal, "");
    EXPECT_FALSE(awaited(other).undecided);
    EXPECT_TRUE(show(first).answer);
    EXPECT_EQ(requests, 1);
}

TEST_F(oidc_checker, confirms_old_keys_before_a_login_but_not_before_a_heartbeat) {
    start({.lifetime = 0s, .pace = unpaced});
    respond(first.as_set());
    EXPECT_TRUE(show(first, CULVERT_FOR_HEARTBEAT).answer);
    EXPECT_EQ(requests, 2);
    const auto& withdrawn = show(first);
    respond(second.as_set());
    EXPECT_NE(awaited(withdrawn).refusal, "");
}

TEST_F(oidc_checker, goes_on_with_old_keys_while_the_provider_is_away) {
    start({.lifetime = 0s, .pace = unpaced});
    respond(first.as_set());
    const auto& known = show(first);
    const auto& unknown = show(second);
    respond({.trouble = "away"});
    EXPECT_EQ(awaited(known).identity, "ann");
    EXPECT_TRUE(awaited(unknown).undecided);
    EXPECT_TRUE(show(first).answer);
}

TEST_F(oidc_checker, limits_how_long_and_how_many_wait) {
    start(
        {.pace = {.after_success = {}, .after_failure = {}, .patience = 20ms, .most_waiting = 2}});
    show(first).asking.reset();
    const auto& one = show(first);
    EXPECT_FALSE(show(first).answer);
    EXPECT_TRUE(show(first).answer.value_or(verdict()).undecided);
    EXPECT_TRUE(awaited(one).undecided);

    respond(first.as_set());
    EXPECT_EQ(awaited(show(first)).identity, "ann");
}

class oidc_signer : public renewal_test<access_token> {
protected:
    question& sign(culvert_purpose purpose) {
        return ask([&](const auto& reply) { return client_.sign({.purpose = purpose}, reply); });
    }

    void log_in_with(std::chrono::seconds age, std::chrono::seconds lifetime) {
        const auto& login = sign(CULVERT_FOR_LOGIN);
        respond(vetted({"old", wall_clock::now() - age, lifetime}));
        EXPECT_EQ(awaited(login).credential, "old");
    }

private:
    signer client_{provider(), unpaced};
};

TEST_F(oidc_signer, keeps_a_fresh_token_for_all_but_a_login) {
    log_in_with(0s, 1000s);
    EXPECT_TRUE(sign(CULVERT_FOR_WORK).answer);
    EXPECT_EQ(requests, 1);
    const auto& again = sign(CULVERT_FOR_LOGIN);
    respond(vetted({"new"}));
    EXPECT_EQ(awaited(again).credential, "new");
}

TEST_F(oidc_signer, renews_behind_the_scenes_from_half_of_the_lifetime) {
    log_in_with(600s, 1000s);
    EXPECT_EQ(sign(CULVERT_FOR_HEARTBEAT).answer.value_or(verdict()).credential, "old");
    respond(vetted({.text = "new", .lifetime = 1000s}));
    EXPECT_EQ(awaited(sign(CULVERT_FOR_HEARTBEAT)).credential, "new");
}

TEST_F(oidc_signer, logs_in_with_a_valid_token_while_the_provider_is_away) {
    log_in_with(0s, 1000s);
    const auto& again = sign(CULVERT_FOR_LOGIN);
    respond({.trouble = "away"});
    EXPECT_EQ(awaited(again).credential, "old");
}

TEST_F(oidc_signer, shows_an_expired_token_in_a_session_only) {
    log_in_with(2000s, 1000s);
    const auto& heartbeat = sign(CULVERT_FOR_HEARTBEAT);
    const auto& login = sign(CULVERT_FOR_LOGIN);
    respond({.trouble = "away"});
    EXPECT_EQ(awaited(heartbeat).credential, "old");
    EXPECT_EQ(awaited(login).refusal, "cannot get an OIDC token: away");
    EXPECT_TRUE(awaited(login).undecided);
}

TEST(oidc_token, must_fit_into_a_message) {
    EXPECT_TRUE(vetted({std::string(access_token::longest, 'a')}).fresh);
    for (const std::string& bad : std::initializer_list<std::string>{
             std::string(access_token::longest + 1, 'a'), "", "Bearer a", "a\nb", "\xff"}) {
        EXPECT_FALSE(vetted({bad}).fresh);
    }
}

} // namespace
} // namespace culvert::oidc
