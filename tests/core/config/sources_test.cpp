#include "config/changes.hpp"
#include "core/config/config_test.hpp"

#include <culvert/source.hpp>

namespace culvert::config {
namespace {

class token_sources : public config_test {
protected:
    std::string from_file(std::string_view content) {
        return "auth.tokenSource = {type = 'file', file.path = '" + folder.write("token", content) +
               "'}";
    }

    static std::string from_shell(const std::string& script, const std::string& more = "") {
        return "auth.tokenSource = {type = 'exec', exec = {command = 'sh', args = ['-c', '" +
               script + "']" + more + "}}";
    }

    std::string token_of(const std::string& text) { return load(text)["auth"]["token"].text(); }
};

TEST_F(token_sources, take_a_file_as_editors_save_it) {
    for (const char* saved : {"a b", "a b\n", "a b\r\n", "\uFEFFa b\r\n\r\n", "\n\t a b "}) {
        EXPECT_EQ(token_of(from_file(saved)), "a b");
    }
}

TEST_F(token_sources, refuse_a_file_that_is_empty_huge_utf16_or_absent) {
    EXPECT_EQ(error(from_file(" \r\n")),
              "1: auth.tokenSource: the file cannot be used: it yields nothing");
    constexpr auto limit = source::size_limit_kib * 1024;
    EXPECT_EQ(token_of(from_file(std::string(limit, 'a'))).size(), limit);
    EXPECT_THAT(error(from_file(std::string(limit + 1, 'a'))), EndsWith("more than 64 KiB"));
    EXPECT_THAT(error(from_file({"\xFF\xFEx\0", 4})), HasSubstr("UTF-16"));
    const auto config = from_file("a");
    std::filesystem::remove(folder.path() + "/token");
    EXPECT_THAT(error(config), EndsWith("No such file or directory"));
}

TEST_F(token_sources, make_new_contents_a_change_of_the_token) {
    load(from_file("one"));
    const auto before = loaded;
    load(from_file("one"));
    EXPECT_THAT(compare(*before, *loaded).keys, IsEmpty());
    load(from_file("two"));
    EXPECT_THAT(compare(*before, *loaded).keys, ElementsAre("auth.token", "auth.tokenSource"));
}

TEST_F(token_sources, run_a_command_only_if_allowed_and_not_for_a_check) {
    const auto trace = folder.path() + "/ran";
    const auto config = from_shell("touch " + trace + "; echo $HOME $PATH",
                                   ", env = [{name = 'HOME', value = 'a=b'}]");
    EXPECT_THAT(error(config), HasSubstr(R"(unsafe feature "TokenSourceExec" is not enabled)"));
    options.allows_commands = options.only_checks = true;
    EXPECT_EQ(token_of(config), "");
    EXPECT_FALSE(std::filesystem::exists(trace));
    options.only_checks = false;
    EXPECT_THAT(token_of(config), StartsWith("a=b /"));
    EXPECT_TRUE(std::filesystem::exists(trace));
}

TEST_F(token_sources, say_how_a_command_failed_and_quote_none_of_its_output) {
    options.allows_commands = true;
    EXPECT_EQ(error(from_shell("echo secret; echo secret >&2; exit 3")),
              "1: auth.tokenSource: the command cannot be used: it exited with status 3");
    EXPECT_THAT(error(from_shell("yes")), EndsWith("more than 64 KiB"));
    EXPECT_THAT(error("auth.tokenSource = {type = 'exec', exec.command = '/nowhere'}"),
                EndsWith("No such file or directory"));
}

TEST_F(token_sources, end_a_command_that_hangs_with_or_without_its_output_open) {
    options.allows_commands = options.only_checks = true;
    for (const char* script : {"sleep 600", "echo a; exec >&-; sleep 600"}) {
        const source hanging(load(from_shell(script))["auth"]["tokenSource"]);
        EXPECT_THAT(
            testing::failure_of([&] { std::ignore = hanging.read(std::chrono::milliseconds(50)); }),
            EndsWith("it takes too long"));
    }
}

TEST_F(token_sources, need_the_keys_of_their_type_and_no_token_beside_them) {
    options.allows_commands = true;
    EXPECT_THAT(error("auth.tokenSource.type = 'file'"),
                StartsWith("1: auth.tokenSource.file.path: required"));
    EXPECT_THAT(error("auth.tokenSource.file.path = 'a'"),
                StartsWith("1: auth.tokenSource.type: required"));
    EXPECT_THAT(error(from_shell("", ", env = [{name = 'a=b'}]")), HasSubstr("a name without ="));
    EXPECT_EQ(error("auth.token = 'a'\n" + from_file("b")),
              "1: auth.token: cannot be set beside tokenSource");
}

using conditional_keys = config_test;

TEST_F(conditional_keys, are_required_only_under_their_method) {
    EXPECT_EQ(error("auth.method = 'oidc'"), "1: auth.oidc: expected clientID or tokenSource");
    EXPECT_THAT(error("auth = {method = 'oidc', oidc.clientID = 'a'}"),
                HasSubstr("tokenEndpointURL: required with clientID"));
    EXPECT_EQ(error("auth = {method = 'oidc', oidc = {scope = 'a', insecureSkipVerify = false,"
                    "tokenSource = {type = 'file', file.path = 'a'}}}"),
              "1: auth.oidc.scope: cannot be set beside tokenSource");
    options.side = CULVERT_SERVER;
    EXPECT_EQ(error("auth.method = 'oidc'"),
              "1: auth.oidc.issuer: required; expected an http or https URL");
}

TEST_F(conditional_keys, draw_a_warning_under_another_method_unless_they_are_blank) {
    EXPECT_FALSE(load("auth.oidc.clientID = 'a'")["auth"]["oidc"].present());
    EXPECT_THAT(loaded->warnings(),
                ElementsAre(EndsWith(R"(auth.oidc: has no effect, since method is not "oidc")")));
    load("auth.oidc = {clientID = '', insecureSkipVerify = false}");
    EXPECT_THAT(loaded->warnings(), IsEmpty());
    EXPECT_THAT(error("auth.oidc.clientDI = 'a'"), HasSubstr("unknown key"));
}

} // namespace
} // namespace culvert::config
