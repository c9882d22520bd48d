#include "support/loop_test.hpp"
#include "support/setup.hpp"

namespace culvert::test {
namespace {

class auth_token_test : public loop_test {
protected:
    const session::authenticator& with_token(const std::string& token) {
        return *setups_.emplace_back(load_setup(CULVERT_CLIENT, "auth.token = '" + token + "'"))
                    ->auth();
    }

    std::string refusal(const session::authenticator& auth, const claim& what) {
        return failure_of([&] { result_of(auth.check(what)); });
    }

    const claim frp_login{.purpose = CULVERT_FOR_LOGIN,
                          .timestamp = 1'700'000'000,
                          .credential = "e37729af62f40f134311cffbc230178e"};

    // HMAC-SHA256 of "client", the binding and the user, computed with Python's hashlib.
    const claim client_proof{
        .purpose = CULVERT_FOR_CLIENT_PROOF,
        .user = "ann",
        .binding = std::string(32, 'b'),
        .credential = "c3f02f4b361cb282ca418490cd0a94390a71ff643bf820dfec889ffc1d54f552"};

private:
    std::vector<std::shared_ptr<const session::setup>> setups_;
};

TEST_F(auth_token_test, signs_and_accepts_frps_key_and_gives_the_token_as_the_secret) {
    const auto& auth = with_token("secret");
    const auto made = result_of(auth.sign(frp_login));
    EXPECT_EQ(made.credential, frp_login.credential);
    EXPECT_EQ(made.secret, "secret");
    EXPECT_EQ(result_of(auth.check(frp_login)).secret, "secret");
}

TEST_F(auth_token_test, another_token_is_refused_in_frps_words) {
    const auto& auth = with_token("other");
    auto what = frp_login;
    EXPECT_EQ(refusal(auth, what), "token in login doesn't match token from configuration");
    what.purpose = CULVERT_FOR_HEARTBEAT;
    EXPECT_EQ(refusal(auth, what), "token in heartbeat doesn't match token from configuration");
    what.purpose = CULVERT_FOR_WORK;
    EXPECT_EQ(refusal(auth, what), "token in NewWorkConn doesn't match token from configuration");
}

TEST_F(auth_token_test, a_key_must_be_whole_and_for_its_timestamp) {
    const auto& auth = with_token("secret");
    const auto& key = frp_login.credential;
    auto what = frp_login;
    for (const auto& wrong : {std::string(), key.substr(0, 31), key + "0"}) {
        what.credential = wrong;
        EXPECT_NE(refusal(auth, what), "") << wrong;
    }
    what = frp_login;
    ++what.timestamp;
    EXPECT_NE(refusal(auth, what), "");
}

TEST_F(auth_token_test, a_proof_is_bound_to_its_direction_binding_user_and_token) {
    const auto& auth = with_token("secret");
    EXPECT_TRUE(auth.can_prove());
    EXPECT_EQ(result_of(auth.sign(client_proof)).credential, client_proof.credential);
    EXPECT_EQ(refusal(auth, client_proof), "");

    auto reflected = client_proof;
    reflected.purpose = CULVERT_FOR_SERVER_PROOF;
    EXPECT_EQ(refusal(auth, reflected), "the server does not know the token");
    EXPECT_EQ(result_of(auth.sign(reflected)).credential,
              "78b85322113946a6d7594eb1138dee72864cf636ba34860046388f17aaede1ed");

    auto relayed = client_proof;
    relayed.binding.back() = 'c';
    EXPECT_NE(refusal(auth, relayed), "");

    auto renamed = client_proof;
    renamed.user = "bob";
    EXPECT_NE(refusal(auth, renamed), "");

    EXPECT_NE(refusal(with_token("other"), client_proof), "");
}

TEST_F(auth_token_test, without_a_token_it_is_anonymous_and_proves_nothing) {
    const auto& auth = with_token("");
    EXPECT_TRUE(auth.is_anonymous());
    EXPECT_FALSE(auth.can_prove());
    EXPECT_THROW(result_of(auth.sign(client_proof)), failure);
    EXPECT_NE(refusal(auth, {.purpose = CULVERT_FOR_CLIENT_PROOF}), "");
}

} // namespace
} // namespace culvert::test
