#include "plugin/catalog.hpp"

#include "core/plugin/support.hpp"

#include <culvert/abi/format.h>
#include <culvert/abi/proxy.h>
#include <culvert/abi/transport.h>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <link.h>

#include <cstdlib>
#include <thread>

namespace culvert::plugin {
namespace {

using ::testing::AllOf;
using testing::beacon_plugin;
using testing::failure_of;
using ::testing::HasSubstr;
using testing::plugin_with;
using ::testing::StartsWith;

std::string manifest(const std::string& name, const std::string& provides,
                     const std::string& definitions = "{}") {
    return R"({"name": ")" + name + R"(", "version": "1", "abi": 1, "provides": [)" + provides +
           R"(], "schema": {"definitions": )" + definitions + "}}";
}

std::string proxy_type(const std::string& name) {
    return R"({"interface": "culvert.proxy/1", "name": ")" + name + R"("})";
}

std::string server_keys(const std::string& properties) {
    return R"({"server": {"type": "object", "properties": )" + properties + "}}";
}

class plugin_catalog : public ::testing::Test {
protected:
    [[nodiscard]] catalog scan() const { return {{folder.path()}, host()}; }

    [[nodiscard]] std::string scan_failure() const {
        return failure_of([&] { static_cast<void>(scan()); });
    }

    /// Why a file is refused, which the message must give behind the file's name.
    [[nodiscard]] std::string refusal(std::string_view bytes) const {
        const std::string prefix = folder.write("odd.so", bytes) + ": ";
        const std::string message = scan_failure();
        EXPECT_THAT(message, StartsWith(prefix));
        return message.substr(std::min(prefix.size(), message.size()));
    }

    [[nodiscard]] std::string refusal_of_key(const std::string& key) const {
        return refusal(
            plugin_with(manifest("odd", proxy_type("odd"), server_keys(R"({"k": )" + key + "}"))));
    }

    void expect_conflict(const std::string& one, const std::string& two, const std::string& what) {
        const std::string first = folder.write("one.so", plugin_with(one));
        const std::string second = folder.write("two.so", plugin_with(two));
        EXPECT_EQ(scan_failure(), first + " and " + second + " both claim " + what);
    }

    testing::scratch_folder folder;
};

TEST_F(plugin_catalog, knows_the_bundled_plugins) {
    const catalog bundled({CULVERT_PLUGINS}, host());
    for (const char* role : {"security", "multiplexing", "encryption", "compression"}) {
        EXPECT_NE(bundled.find_layer(role), nullptr) << role;
    }
    EXPECT_EQ(bundled.find(CULVERT_TRANSPORT_ID, "tcp")->listens_if, "bindPort");
    EXPECT_EQ(bundled.find(CULVERT_FORMAT_ID, "toml")->extensions.at(0), ".toml");
    EXPECT_EQ(bundled.find(CULVERT_PROXY_ID, "toml"), nullptr);
}

TEST_F(plugin_catalog, runs_no_code_until_a_table_is_needed_and_then_loads_once) {
    setenv("BEACON_MARKS", "", 1); // NOLINT(concurrency-mt-unsafe)
    folder.write("beacon.so", beacon_plugin());
    const catalog plugins = scan();
    const provision* beacon = plugins.find(CULVERT_PROXY_ID, "beacon");
    ASSERT_NE(beacon, nullptr);
    EXPECT_STREQ(std::getenv("BEACON_MARKS"), ""); // NOLINT(concurrency-mt-unsafe)

    const auto use = [&] { EXPECT_EQ(beacon->table<culvert_proxy>().size, sizeof(culvert_proxy)); };
    {
        const std::jthread one(use);
        const std::jthread other(use);
    }
    EXPECT_STREQ(std::getenv("BEACON_MARKS"), "x"); // NOLINT(concurrency-mt-unsafe)
}

TEST_F(plugin_catalog, keeps_code_loaded_when_the_catalog_is_gone) {
    folder.write("beacon.so", beacon_plugin());
    const auto& table = scan().find(CULVERT_PROXY_ID, "beacon")->table<culvert_proxy>();
    EXPECT_EQ(table.size, sizeof(culvert_proxy));
}

TEST_F(plugin_catalog, refuses_a_table_that_is_missing_or_too_small) {
    const std::string file = folder.write(
        "odd.so", plugin_with(manifest("odd", proxy_type("ghost") + "," + proxy_type("stunted"))));
    const auto load = [&](const char* name) {
        return failure_of([&] {
            static_cast<void>(scan().find(CULVERT_PROXY_ID, name)->table<culvert_proxy>());
        });
    };
    EXPECT_THAT(load("ghost"), AllOf(StartsWith(file), HasSubstr("is missing")));
    EXPECT_THAT(load("stunted"), AllOf(StartsWith(file), HasSubstr("is too small")));
}

TEST_F(plugin_catalog, loads_a_plugin_whose_file_has_vanished) {
    const std::string file = folder.write("beacon.so", beacon_plugin());
    const catalog plugins = scan();
    std::filesystem::remove(file);
    EXPECT_EQ(plugins.all(CULVERT_PROXY_ID).at(0)->table<culvert_proxy>().size,
              sizeof(culvert_proxy));
}

TEST_F(plugin_catalog, lets_a_later_folder_replace_a_plugin_of_the_same_name) {
    folder.write("a/old.so", plugin_with(manifest("same", proxy_type("old"))));
    folder.write("b/new.so", plugin_with(manifest("same", proxy_type("new"))));
    const catalog plugins({folder.path() + "/a", folder.path() + "/b"}, host());
    EXPECT_EQ(plugins.find(CULVERT_PROXY_ID, "old"), nullptr);
    EXPECT_NE(plugins.find(CULVERT_PROXY_ID, "new"), nullptr);
}

TEST_F(plugin_catalog, passes_over_files_that_are_not_plugins) {
    folder.write("README", "text");
    folder.write(".half-copied.so", "text");
    EXPECT_TRUE(scan().modules().empty());
}

TEST_F(plugin_catalog, names_a_missing_folder) {
    EXPECT_THAT(failure_of([&] { scan().add({folder.path() + "/gone"}); }),
                HasSubstr("/gone: cannot read this folder"));
}

TEST_F(plugin_catalog, refuses_a_file_that_others_may_write) {
    namespace fs = std::filesystem;
    for (const fs::perms writable : {fs::perms::group_write, fs::perms::others_write}) {
        const std::string file = folder.write("beacon.so", beacon_plugin());
        fs::permissions(file, writable, fs::perm_options::add);
        EXPECT_THAT(scan_failure(), StartsWith(file + ": other users may write"));
    }
}

TEST_F(plugin_catalog, says_what_is_wrong_with_a_file) {
    EXPECT_EQ(refusal("#!/bin/sh\n"), "not an ELF file");

    std::string foreign = beacon_plugin();
    foreign[offsetof(ElfW(Ehdr), e_machine)] ^= 1;
    EXPECT_EQ(refusal(foreign), "built for another architecture");

    std::string plain = beacon_plugin();
    plain[plain.rfind(CULVERT_MANIFEST_SECTION) + 1] = 'x';
    EXPECT_EQ(refusal(plain), "not a Culvert plugin: it has no manifest");
}

TEST_F(plugin_catalog, sees_that_a_file_is_truncated) {
    const std::string whole = beacon_plugin();
    for (const std::size_t size : {0UL, 3UL, 40UL, whole.size() / 2, whole.size() - 1}) {
        EXPECT_EQ(refusal(whole.substr(0, size)), "the file is truncated") << size;
    }
}

TEST_F(plugin_catalog, takes_or_refuses_a_file_with_damaged_headers) {
    const std::string whole = beacon_plugin();
    EXPECT_TRUE(rc::check([&] {
        std::string damaged = whole;
        constexpr std::size_t section_table = 2048;
        for (int hits = 0; hits < 8; ++hits) {
            const auto anywhere = rc::gen::oneOf(
                rc::gen::inRange<std::size_t>(SELFMAG, sizeof(ElfW(Ehdr))),
                rc::gen::inRange<std::size_t>(whole.size() - section_table, whole.size()));
            damaged[*rc::gen::resize(rc::kNominalSize, anywhere)] = *rc::gen::arbitrary<char>();
        }
        const std::string file = folder.write("odd.so", damaged);
        const std::string message = scan_failure();
        RC_ASSERT(message.empty() || message.starts_with(file));
    }));
}

TEST_F(plugin_catalog, says_what_is_wrong_with_a_manifest) {
    EXPECT_THAT(refusal(plugin_with("{")), StartsWith("bad manifest: "));
    EXPECT_THAT(refusal(plugin_with("[]")), StartsWith("bad manifest: "));
    EXPECT_EQ(refusal(plugin_with(std::string(200, '['))), "bad manifest: nested too deeply");
    EXPECT_THAT(refusal(plugin_with(R"({"abi": 2, "shape": "new"})")),
                StartsWith("needs a newer Culvert: its ABI is 2"));
    EXPECT_THAT(
        refusal(plugin_with(manifest("odd", R"({"interface": "culvert.layer/1", "name": "x"})"))),
        AllOf(StartsWith("bad manifest: "), HasSubstr("role")));
}

TEST_F(plugin_catalog, holds_schemas_to_a_safe_subset) {
    const std::pair<const char*, const char*> cases[] = {
        {R"({"type": "integer", "maximun": 3})", "maximun"},
        {R"({"type": "object", "$ref": "#"})", "$ref"},
        {R"({"type": "array"})", "items"},
        {R"({"type": "string", "pattern": "a*"})", "maxLength"},
        {R"({"type": "string", "pattern": "a*", "maxLength": 99999})", "maxLength"},
        {R"({"type": "string", "pattern": "(", "maxLength": 9})", "not a regular expression"},
        {R"({"type": "integer", "default": "one"})", "its default"},
        {R"({"type": "object", "properties": {}, "required": ["gone"]})", "gone"},
    };
    for (const auto& [key, cause] : cases) {
        EXPECT_THAT(refusal_of_key(key), AllOf(StartsWith("bad schema: "), HasSubstr(cause)))
            << key;
    }
    EXPECT_THAT(
        refusal(plugin_with(manifest("odd", proxy_type("odd"),
                                     R"({"proxy.other": {"type": "object", "properties": {}}})"))),
        StartsWith("bad schema: proxy.other"));
}

TEST_F(plugin_catalog, reports_every_bad_file) {
    folder.write("one.so", "text");
    folder.write("two.so", "text");
    EXPECT_THAT(scan_failure(), AllOf(HasSubstr("one.so: "), HasSubstr("two.so: ")));
}

TEST_F(plugin_catalog, names_both_files_that_claim_one_thing) {
    expect_conflict(manifest("a", proxy_type("x")), manifest("a", proxy_type("y")),
                    "the plugin name a");
    expect_conflict(manifest("a", proxy_type("x")), manifest("b", proxy_type("x")),
                    R"(culvert.proxy/1 "x")");
    expect_conflict(
        manifest("a", R"({"interface": "culvert.layer/1", "name": "x", "role": "security"})"),
        manifest("b", R"({"interface": "culvert.layer/1", "name": "y", "role": "security"})"),
        "the role security");
    expect_conflict(manifest("a", proxy_type("x"), server_keys(R"({"port": {"type": "integer"}})")),
                    manifest("b", proxy_type("y"), server_keys(R"({"Port": {"type": "string"}})")),
                    "the key Port");
}

} // namespace
} // namespace culvert::plugin
