// Who gets in with which password.

#include <culvert/test/expect.hpp>
#include <culvert/test/host.hpp>

namespace {

namespace test = culvert::test;
using test::expect_equal;

test::auth open_server(const test::host& host) {
    const test::json users{{"ann", "apple"}, {"bob", "berry"}, {"eve", ""}};
    return host.open_auth("password", CULVERT_SERVER, {{"auth", {{"users", users}}}});
}

void admits_a_user_under_their_own_identity() {
    const test::host host(CULVERT_PLUGIN_FILE);
    const auto client =
        host.open_auth("password", CULVERT_CLIENT, {{"auth", {{"password", "apple"}}}});
    const auto shown = client.sign({.purpose = CULVERT_FOR_LOGIN, .user = "ann"});
    const auto checked = open_server(host).check(
        {.purpose = CULVERT_FOR_LOGIN, .user = "ann", .credential = shown.credential});
    expect_equal(checked.refusal, "");
    expect_equal(checked.identity, "ann");
    expect_equal(checked.secret, shown.secret);
}

void refuses_all_others() {
    const test::host host(CULVERT_PLUGIN_FILE);
    const auto server = open_server(host);
    for (const auto& [user, password] : {std::pair{"ann", "berry"},
                                         {"ann", "appleapple"},
                                         {"ann", ""},
                                         {"zoe", "apple"},
                                         {"eve", ""}}) {
        const auto checked =
            server.check({.purpose = CULVERT_FOR_LOGIN, .user = user, .credential = password});
        expect_equal(checked.refusal, "unknown user or wrong password");
    }
}

void a_client_needs_a_password() {
    const test::host host(CULVERT_PLUGIN_FILE);
    expect_equal(test::failure_of([&] { return host.open_auth("password", CULVERT_CLIENT); }),
                 "auth.password is not set");
}

} // namespace

int main() {
    return test::run(
        {admits_a_user_under_their_own_identity, refuses_all_others, a_client_needs_a_password});
}
