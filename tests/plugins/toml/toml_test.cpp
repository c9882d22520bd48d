// The built plugin, driven through the format interface.
#include "config/document.hpp"
#include "plugin/catalog.hpp"

#include <culvert/base.hpp>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <numeric>

namespace culvert {
namespace {

using config::node;
using ::testing::HasSubstr;

config::document read(std::string_view text) {
    static const plugin::catalog plugins({CULVERT_PLUGINS}, host());
    return config::parse(plugins.find(CULVERT_FORMAT_ID, "toml")->table<culvert_format>(), text);
}

/// As "LINE: message", or "" for none.
std::string problem_in(std::string_view text) {
    const auto error = read(text).error;
    return error ? std::to_string(error->line) + ": " + error->message : "";
}

std::string dotted(std::size_t parts) {
    std::string key = "a";
    while (--parts > 0) {
        key += ".a";
    }
    return key;
}

TEST(toml, gives_each_value_with_its_line) {
    const node root = read("text = 'hi'\nwhole = 0x10\n\nhalf = 0.5\ngroup.flag = true\n"
                           "[[list]]\n[[list]]\nports = [\n  1,\n  2,\n]\n")
                          .root;
    EXPECT_EQ(root.find("text")->text(), "hi");
    EXPECT_EQ(std::get<std::int64_t>(root.find("whole")->value), 16);
    EXPECT_EQ(std::get<double>(root.find("half")->value), 0.5);
    EXPECT_TRUE(std::get<bool>(root.find("group")->find("flag")->value));
    EXPECT_EQ(root.find("group")->find("flag")->line, 5U);

    const node& second = root.find("list")->children.at(1);
    EXPECT_EQ(second.line, 7U);
    EXPECT_EQ(second.find("ports")->children.at(1).line, 10U);
}

TEST(toml, reads_nothing_as_an_empty_table) {
    EXPECT_TRUE(read("").root.is<node::object>());
}

TEST(toml, says_what_is_malformed) {
    EXPECT_EQ(problem_in("a = 1\nb 2"), "2: expected '='");
    EXPECT_EQ(problem_in("a = 1\na = 2"), "2: cannot redefine existing integer 'a'");
    EXPECT_THAT(problem_in("a = word"), HasSubstr("text in quotes"));
    EXPECT_THAT(problem_in("a = 127.0.0.1"), HasSubstr("text in quotes"));
    EXPECT_THAT(problem_in("a = \"open\nb = 1"), HasSubstr("not closed"));
    EXPECT_THAT(problem_in(R"(a = "C:\certs")"), HasSubstr("single quotes"));
    EXPECT_THAT(problem_in(R"(a = "C:\Users")"), HasSubstr("single quotes"));
    EXPECT_THAT(problem_in("a\u00A0= 1"), HasSubstr("no-break space"));
    EXPECT_THAT(problem_in("a = 2024-01-01"), HasSubstr("no key takes a date"));
}

TEST(toml, takes_no_accented_letter_for_a_blank) {
    EXPECT_EQ(read("a = \"\"\"\\\n  été\"\"\"").root.find("a")->text(), "été");
    EXPECT_THAT(problem_in("é = 1"), HasSubstr("expected keys"));
}

TEST(toml, refuses_deep_nesting_of_every_kind) {
    const std::string key = dotted(200'000);
    for (const std::string& text :
         {key + " = 1", "[" + key + "]", "x = {" + key + " = 1}",
          R"(x = {y = """a"""", )" + key + " = 1}", "x = " + std::string(200'000, '[')}) {
        EXPECT_EQ(problem_in("\n" + text), "2: nested too deeply");
    }
}

TEST(toml, takes_dots_in_strings_comments_and_numbers) {
    const std::string dots = dotted(100);
    EXPECT_EQ(problem_in("# " + dots + "\na = '" + dots + "'\nb = \"\\\"" + dots + "\"\nc = '''\n" +
                         dots + "'\n'''"),
              "");
    std::string numbers = "n = [";
    for (int count = 0; count < 100; ++count) {
        numbers += "0.5,";
    }
    EXPECT_EQ(problem_in(numbers + "]"), "");
}

TEST(toml, yields_a_table_or_a_problem_for_any_text) {
    const auto piece = rc::gen::element<std::string>("[", "]", "{", "}", "a", ".", "=", ",", "\n",
                                                     " ", "'", "\"", "\\", "#", "1", "-", ":", "é");
    EXPECT_TRUE(rc::check([&] {
        const auto pieces = *rc::gen::container<std::vector<std::string>>(piece);
        const config::document parsed =
            read(std::accumulate(pieces.begin(), pieces.end(), std::string()));
        RC_ASSERT(parsed.error.has_value() || parsed.root.is<node::object>());
    }));
}

} // namespace
} // namespace culvert
