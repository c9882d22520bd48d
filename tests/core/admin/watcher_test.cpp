#include "admin/watcher.hpp"

#include "loop_test.hpp"

namespace culvert::admin {
namespace {

namespace fs = std::filesystem;

class watcher_test : public loop_test {
protected:
    /// As at start-up: the files are older than the watcher.
    void start(const std::vector<std::string>& names) {
        run_for(20ms);
        watching.watch({});
        watch(names);
    }

    void watch(std::vector<std::string> names) {
        for (auto& name : names) {
            name = folder / name;
        }
        watching.watch(std::move(names));
    }

    bool reports_once() {
        run_until([&] { return reports > 0; });
        run_for(300ms);
        return std::exchange(reports, 0) == 1;
    }

    bool stays_silent() {
        run_for(450ms);
        return reports == 0;
    }

    void point(const std::string& link, const std::string& target) const {
        fs::create_symlink(target, folder / "new-link");
        fs::rename(folder / "new-link", folder / link);
    }

    int reports = 0;
    watcher watching{[this] { ++reports; }};
};

TEST_F(watcher_test, reports_a_burst_of_writes_in_place_once) {
    write("config", "one");
    start({"config"});
    write("config", "two");
    write("config", "six");
    EXPECT_TRUE(reports_once());
}

TEST_F(watcher_test, follows_an_editor_that_renames) {
    write("config", "one");
    start({"config"});
    for (const auto* content : {"two", "six"}) {
        write("draft", content);
        fs::rename(folder / "config", folder / "config~");
        fs::rename(folder / "draft", folder / "config");
        EXPECT_TRUE(reports_once());
    }
}

TEST_F(watcher_test, ignores_neighbours_and_the_same_contents) {
    write("config", "one");
    start({"config", "."});
    write("culvert.log", "a line");
    write(".draft.so", "code");
    write("config", "one");
    EXPECT_TRUE(stays_silent());
}

TEST_F(watcher_test, waits_for_a_slow_copy_to_end) {
    start({"."});
    std::ofstream copy(folder / "new.so");
    EXPECT_TRUE(stays_silent());
    copy << "half" << std::flush;
    EXPECT_TRUE(stays_silent());
    copy.close();
    EXPECT_TRUE(reports_once());
}

TEST_F(watcher_test, follows_a_folder_that_vanishes_and_returns) {
    write("a/b/config", "one");
    start({"a/b/config"});
    fs::remove_all(folder / "a");
    EXPECT_TRUE(reports_once());
    write("a/b/config", "one");
    EXPECT_TRUE(reports_once());
    write("a/b/config", "two");
    EXPECT_TRUE(reports_once());
}

TEST_F(watcher_test, follows_the_swaps_of_a_kubernetes_volume) {
    write("..1/config", "1");
    point("..data", "..1");
    point("config", "..data/config");
    start({"config"});
    for (const auto& [fresh, stale] : {std::pair("..2", "..1"), std::pair("..3", "..2")}) {
        write(std::string(fresh) + "/config", fresh);
        point("..data", fresh);
        fs::remove_all(folder / stale);
        EXPECT_TRUE(reports_once());
    }
}

TEST_F(watcher_test, sees_plugins_behind_links_and_their_modes) {
    write("build/a.so", "one");
    fs::create_directory(folder / "plugins");
    point("plugins/a.so", "../build/a.so");
    point("plugins/loop.so", "loop.so");
    start({"plugins"});
    write("build/a.so", "two");
    EXPECT_TRUE(reports_once());
    fs::permissions(folder / "build/a.so", fs::perms::owner_read);
    EXPECT_TRUE(reports_once());
    fs::remove(folder / "plugins/a.so");
    EXPECT_TRUE(reports_once());
}

TEST_F(watcher_test, keeps_a_change_that_lands_during_a_reload) {
    write("config", "one");
    start({"config"});
    write("config", "two");
    watch({"config"});
    EXPECT_TRUE(reports_once());

    write("certificate", "new to the watcher, and perhaps to the reload");
    watch({"config", "certificate"});
    EXPECT_TRUE(reports_once());
    watch({"config", "certificate"});
    EXPECT_TRUE(stays_silent());
}

TEST_F(watcher_test, forgets_what_is_no_longer_watched) {
    write("config", "one");
    write("certificate", "one");
    start({"config", "certificate"});
    write("certificate", "two");
    watch({"config"});
    EXPECT_TRUE(stays_silent());
    write("config", "two");
    watch({});
    EXPECT_TRUE(stays_silent());
}

} // namespace
} // namespace culvert::admin
