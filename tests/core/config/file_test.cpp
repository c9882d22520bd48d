#include "core/config/config_test.hpp"

#include <ctime>

namespace culvert::config {
namespace {

using config_file = config_test;

TEST_F(config_file, is_read_by_its_content_without_a_known_extension) {
    for (const char* name : {"config", "frpc.conf"}) {
        file_name = name;
        EXPECT_EQ(load(R"({"user": "json"})")["user"].text(), "json");
        EXPECT_EQ(load("// Mine.\n{\"user\": \"json\"}")["user"].text(), "json");
        EXPECT_EQ(load("# Mine.\nuser = 'toml'")["user"].text(), "toml");
    }
}

TEST_F(config_file, is_read_by_its_extension_otherwise) {
    file_name = "config.JSON";
    EXPECT_THAT(error("user = 'toml'"), StartsWith("1: not valid json: "));
    file_name = "config.toml";
    EXPECT_THAT(error("{}"), StartsWith("1: not valid toml: "));
}

TEST_F(config_file, needs_a_plugin_for_anything_but_json) {
    remove_plugin("toml");
    EXPECT_THAT(error("user = 'toml'"), HasSubstr("no plugin for another format"));
    EXPECT_THAT(errors("{}"), IsEmpty());
}

TEST_F(config_file, may_come_from_a_windows_editor) {
    EXPECT_EQ(load("\xEF\xBB\xBFuser = 'a'\r\nserverPort = 1\r\n")["serverPort"].integer(), 1);
    EXPECT_THAT(error("\xEF\xBB\xBF{\r\n\"$schema\": \"x\", /* one\r\ntwo */\r\n\"nope\": 1\r\n}"),
                StartsWith("4: nope: "));
}

TEST_F(config_file, must_be_utf8) {
    using namespace std::string_view_literals;
    EXPECT_EQ(error("\xFF\xFE{\0}\0"sv), "1: the file is UTF-16; save it as UTF-8");
    EXPECT_THAT(error("\nuser = 'caf\xE9'"), StartsWith("2: this is not UTF-8"));
    EXPECT_THAT(error("{}\0junk"sv), StartsWith("1: this is not UTF-8"));
}

TEST_F(config_file, gives_a_number_its_own_line) {
    EXPECT_THAT(errors("{\"start\": [\n1\n,\n\n2\n]}"),
                ElementsAre(StartsWith("2: start[0]"), StartsWith("5: start[1]")));
}

TEST_F(config_file, may_not_have_a_trailing_comma_in_json) {
    EXPECT_THAT(error(R"({"user": "a",})"), HasSubstr("a comma may not follow"));
}

TEST_F(config_file, never_has_a_secret_quoted_by_a_syntax_error) {
    for (const char* text : {
             R"({"auth": {"token": "hunter2)",
             R"({"auth": {"token": "hunter2\q"}})",
             R"({"auth": {"token": "hunter2" x}})",
             R"({"auth": {"token": hunter2}})",
             R"({"auth": {"token": 77777e777}})",
             "auth.token = hunter2",
             "auth.token = \"hunter2",
             "auth.token = 'a' hunter2",
             "auth.token = 7777777777777777777777",
             "auth.token = 'a'\nauth.token = 'hunter2'",
         }) {
        EXPECT_THAT(error(text),
                    AllOf(HasSubstr("not valid"), Not(HasSubstr("hunter")), Not(HasSubstr("777"))))
            << text;
    }
}

TEST_F(config_file, says_why_it_cannot_be_read) {
    const auto failure_at = [&](const std::string& path) {
        options.path = path;
        return testing::failure_of([&] { static_cast<void>(configuration::load(options)); });
    };
    EXPECT_THAT(failure_at(folder.path() + "/gone"),
                EndsWith("/gone: cannot be read: No such file or directory"));
    EXPECT_THAT(failure_at(folder.path()), EndsWith(": cannot be read: Is a directory"));
}

TEST_F(config_file, has_limits) {
    EXPECT_THAT(error(std::string(17 << 20, ' ')), HasSubstr("larger than the limit"));
    EXPECT_THAT(error("{\"a\": " + std::string(100'000, '[')), EndsWith("nested too deeply"));
    file_name = "config.json";
    EXPECT_EQ(error("[]"), "1: expected an object, found an array");
    EXPECT_THAT(error(""), StartsWith("1: not valid json: unexpected end of input"));
}

TEST_F(config_file, takes_time_in_proportion_to_its_proxies) {
    const auto time_for = [&](std::size_t count) {
        std::string text;
        for (std::size_t index = 0; index < count; ++index) {
            text += "[[proxies]]\nname = 'p" + std::to_string(index) +
                    "'\nlocalPort = 80\ntransport.useEncryption = true\n"
                    "transport.useCompression = true\n";
        }
        const std::clock_t start = std::clock();
        EXPECT_EQ(load(text)["proxies"].elements().size(), count);
        return std::clock() - start;
    };
    const std::clock_t few = time_for(1'000);
    EXPECT_LT(time_for(10'000), 30 * few);
}

} // namespace
} // namespace culvert::config
