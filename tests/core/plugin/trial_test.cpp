#include "core/plugin/support.hpp"
#include "plugin/catalog.hpp"

#include <culvert/abi/proxy.h>

#include <gmock/gmock.h>

#include <sys/wait.h>

#include <cstdlib>

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
namespace culvert::plugin {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class trial : public ::testing::Test {
protected:
    /// The failure of a reload that finds the folder's files.
    [[nodiscard]] std::string reload() const {
        return testing::failure_of([&] {
            catalog({}, host())
                .add({folder.path()},
                     {.running = &nothing, .trial_program = testing::trial_program()});
        });
    }

    /// Writes NAME.so, and returns how messages about it start.
    [[nodiscard]] std::string drop_in(const std::string& name) const {
        return folder.write(name + ".so", testing::proxy_plugin(name)) + ": ";
    }

    [[nodiscard]] std::string drop_in_without(const std::string& symbol) const {
        std::string bytes = testing::beacon_plugin();
        bytes[bytes.find(symbol + '\0')] = 'X';
        return folder.write("beacon.so", bytes) + ": ";
    }

    testing::scratch_folder folder;
    const catalog nothing{{}, host()};
};

TEST_F(trial, passes_the_bundled_plugins) {
    std::filesystem::copy(CULVERT_PLUGINS, folder.path());
    EXPECT_EQ(reload(), "");
}

TEST_F(trial, runs_no_code_here_and_ignores_what_the_plugin_prints) {
    setenv("BEACON_MARKS", "", 1);
    static_cast<void>(drop_in("chatter"));
    EXPECT_EQ(reload(), "");
    EXPECT_STREQ(std::getenv("BEACON_MARKS"), "");
}

TEST_F(trial, names_every_bad_file_with_its_cause_and_leaves_no_child) {
    const std::vector expected{
        folder.write("text.so", "text") + ": not an ELF file",
        drop_in("crash") + "crashed while loading, with signal 6",
        drop_in("exit") + "exited while loading, with status 0",
        drop_in("hang") + "hangs while loading",
        drop_in("ghost") + R"(its table for culvert.proxy/1 "ghost" is missing)",
        drop_in("stunted") + R"(its table for culvert.proxy/1 "stunted" is too small)",
        drop_in("hollow") + R"(its table for culvert.proxy/1 "hollow" is missing the function)",
    };
    const std::string message = reload();
    for (const std::string& line : expected) {
        EXPECT_THAT(message, HasSubstr(line));
    }
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST_F(trial, names_a_missing_symbol) {
    const std::string file = drop_in_without("culvert_plugin_entry");
    EXPECT_THAT(reload(), AllOf(StartsWith(file), HasSubstr("culvert_plugin_entry")));
    static_cast<void>(drop_in_without("setenv"));
    EXPECT_THAT(reload(), StartsWith(file + "cannot be loaded: undefined symbol: Xetenv"));
}

TEST_F(trial, waits_at_start_up_until_the_plugin_is_needed) {
    const std::string file = drop_in("crash");
    catalog plugins({}, host());
    plugins.add({folder.path()}, {.trial_program = testing::trial_program()});
    const provision* crash = plugins.find(CULVERT_PROXY_ID, "crash");
    EXPECT_THAT(testing::failure_of([&] { crash->preload(); }), StartsWith(file + "crashed"));
    EXPECT_FALSE(crash->loaded());
}

TEST_F(trial, says_if_its_program_cannot_run) {
    const std::string file = drop_in("beacon");
    const catalog plugins({folder.path()}, host(), {.trial_program = folder.path() + "/gone"});
    EXPECT_THAT(testing::failure_of([&] { plugins.find(CULVERT_PROXY_ID, "beacon")->preload(); }),
                StartsWith(file + "cannot be tried in a child process: No such file"));
}

} // namespace
} // namespace culvert::plugin
// NOLINTEND(concurrency-mt-unsafe)
