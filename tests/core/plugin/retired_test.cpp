#include "plugin/retired.hpp"

#include "core/plugin/support.hpp"
#include "plugin/catalog.hpp"

#include <culvert/abi/proxy.h>

#include <gmock/gmock.h>

#include <malloc.h>

#include <cstdlib>
#include <fstream>

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
namespace culvert::plugin {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

bool is_mapped(std::string_view file) {
    return testing::content_of("/proc/self/maps").find(file) != std::string::npos;
}

std::ptrdiff_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class versions : public ::testing::Test {
protected:
    versions() { unload_idle(); }

    static void unload_idle() { static_cast<void>(idle_retired()); }

    void reload() { plugins = catalog({folder.path()}, host(), {.running = &plugins}); }

    /// Overwrites the file in place, as `cp` does.
    void install(const std::string& name, int version) {
        const std::string file = folder.path() + "/" + name + ".so";
        std::ofstream(file, std::ios::binary)
            << testing::proxy_plugin(name, "{}", std::to_string(version));
        std::filesystem::permissions(file, std::filesystem::perms::owner_all);
        reload();
    }

    [[nodiscard]] const provision& type(std::string_view name) const {
        return *plugins.find(CULVERT_PROXY_ID, name);
    }

    [[nodiscard]] const culvert_proxy* use(std::string_view name) const {
        return &type(name).table<culvert_proxy>();
    }

    [[nodiscard]] std::vector<std::string> states(std::string_view name) const {
        std::vector<std::string> found;
        for (const plugin_info& info : describe(plugins)) {
            if (info.name == name) {
                found.push_back(info.version + " " + info.state);
            }
        }
        return found;
    }

    testing::scratch_folder folder;
    catalog plugins{{}, host()};
};

TEST_F(versions, are_the_same_module_while_the_bytes_are_the_same) {
    install("lamp", 1);
    const auto first = type("lamp").owner;
    const std::string moved = folder.path() + "/moved.so";
    std::filesystem::rename(folder.path() + "/lamp.so", moved);
    reload();
    EXPECT_EQ(type("lamp").owner, first);
    EXPECT_EQ(describe(plugins).front().path, moved);
}

TEST_F(versions, run_side_by_side_until_the_old_one_is_let_go) {
    install("lamp", 1);
    const culvert_proxy* old_table = use("lamp");
    auto old = type("lamp").owner;
    install("lamp", 2);
    EXPECT_THAT(states("lamp"), ElementsAre("2 available"));
    EXPECT_NE(use("lamp"), old_table);
    EXPECT_FALSE(has_retired());

    old.reset();
    auto leaving = idle_retired();
    EXPECT_THAT(idle_retired(), IsEmpty());
    EXPECT_THAT(states("lamp"), ElementsAre("2 loaded", "1 retiring"));
    EXPECT_EQ(old_table->open_service(nullptr, nullptr, nullptr), nullptr);
    leaving.clear();
    EXPECT_THAT(states("lamp"), ElementsAre("2 loaded"));
}

TEST_F(versions, stay_while_they_have_loose_objects) {
    install("lamp", 1);
    type("lamp").preload();
    setenv("BEACON_BUSY", "", 1);
    install("lamp", 2);
    unload_idle();
    EXPECT_TRUE(has_retired());
    EXPECT_TRUE(is_mapped("lamp.so"));

    unsetenv("BEACON_BUSY");
    unload_idle();
    EXPECT_FALSE(has_retired());
    EXPECT_FALSE(is_mapped("lamp.so"));
}

TEST_F(versions, that_cannot_be_unloaded_are_pinned_and_never_taken_for_later_ones) {
    install("pin", 1);
    const culvert_proxy* pinned_table = use("pin");
    install("pin", 2);
    unload_idle();
    EXPECT_THAT(states("pin"), ElementsAre("2 available", "1 pinned"));
    EXPECT_FALSE(has_retired());
    install("pin", 3);
    EXPECT_NE(use("pin"), pinned_table);
}

TEST_F(versions, leave_behind_the_libraries_that_they_link) {
    plugins = catalog({CULVERT_PLUGINS}, host());
    plugins.find_layer("security")->preload();
    plugins.find_layer("compression")->preload();
    reload();
    unload_idle();
    EXPECT_FALSE(is_mapped("memfd:tls.so"));
    EXPECT_FALSE(is_mapped("memfd:compression.so"));
    EXPECT_TRUE(is_mapped("libssl"));
    EXPECT_TRUE(is_mapped("libsnappy"));
}

TEST_F(versions, take_no_more_room_after_a_hundred_swaps) {
    const auto swap = [&](int times) {
        for (int version = 0; version < times; ++version) {
            setenv("BEACON_MARKS", "", 1);
            install("lamp", version);
            type("lamp").preload();
            unload_idle();
        }
    };
    const auto mappings = [] {
        const std::string maps = testing::content_of("/proc/self/maps");
        std::size_t count = 0;
        for (auto at = maps.find(".so"); at != std::string::npos; at = maps.find(".so", at + 1)) {
            ++count;
        }
        return count;
    };
    swap(10);
    const auto before = std::pair(open_descriptors(), mappings());
    const std::size_t heap = mallinfo2().uordblks;
    swap(100);
    EXPECT_EQ(std::pair(open_descriptors(), mappings()), before);
    EXPECT_LT(mallinfo2().uordblks, heap + 16'384);
}

} // namespace
} // namespace culvert::plugin
// NOLINTEND(concurrency-mt-unsafe)
