#include "config/changes.hpp"

#include "core/config/config_test.hpp"

#include <ctime>

namespace culvert::config {
namespace {

using ::testing::Contains;
using ::testing::Pair;

constexpr const char* lamp_keys = R"({
    "client": {"type": "object", "properties": {"watts": {"type": "integer", "default": 40}}},
    "proxy.lamp": {"type": "object", "properties": {"shades": {"type": "array",
        "items": {"type": "string", "x-file": true}}}}})";

class reloading : public config_test {
protected:
    reloading() { std::filesystem::create_directory(folder.path() + "/more"); }

    void start(std::string_view text) {
        load(text);
        running = loaded;
        options.running = &running->plugins();
    }

    changes reload(std::string_view text) {
        const auto before = running;
        start(text);
        return compare(*before, *running);
    }

    void install_lamp(const std::string& version) {
        folder.write("more/lamp.so", testing::proxy_plugin("lamp", lamp_keys, version));
    }

    void remove_lamp() { std::filesystem::remove(folder.path() + "/more/lamp.so"); }

    const std::string more = "pluginDirs = ['more']\n";
    std::shared_ptr<const configuration> running;
};

TEST_F(reloading, sorts_proxies_by_what_became_of_them) {
    start("proxies = [{name='kept', localPort=1}, {name='changed', localPort=2},"
          "{name='removed', localPort=3}, {name='disabled', localPort=4}]");
    const changes found =
        reload("proxies = [{name='added', localPort=3}, {name='changed', localPort=5},"
               "{name='kept', LOCALPORT=1, type='tcp'}, {name='disabled', enabled=false}]");
    EXPECT_THAT(found.proxies.added, ElementsAre("added"));
    EXPECT_THAT(found.proxies.changed, ElementsAre("changed"));
    EXPECT_THAT(found.proxies.removed, ElementsAre("disabled", "removed"));
    EXPECT_THAT(found.proxies.kept, ElementsAre("kept"));
    EXPECT_THAT(found.keys, IsEmpty());
    EXPECT_FALSE(found.outdates("tcp"));
}

TEST_F(reloading, names_changed_keys_and_their_owners) {
    start("auth.token = 'a'");
    const changes found = reload("log.level = 'warn'\nserverPort = 7000");
    EXPECT_THAT(found.keys, ElementsAre("auth.token", "log.level"));
    EXPECT_THAT(found.reconfigured, ElementsAre("auth-token"));
    EXPECT_FALSE(found.connection);
    EXPECT_TRUE(reload("metadatas.a = 'b'").connection);
}

TEST_F(reloading, knows_which_keys_of_each_end_need_a_new_connection) {
    start("{}");
    EXPECT_TRUE(reload("transport.heartbeatTimeout = 99").connection);
    options.side = CULVERT_SERVER;
    start("threads = 1");
    EXPECT_FALSE(reload("transport.heartbeatTimeout = 99").connection);
    EXPECT_TRUE(reload("bindAddr = '::1'").connection);
}

TEST_F(reloading, counts_the_contents_of_named_files) {
    install_lamp("1");
    const std::string authority = folder.write("ca.pem", "one");
    const std::string shade = folder.write("shade", "one");
    const std::string text = more + "transport.tls.trustedCaFile = '" + authority + "'\n" +
                             "proxies = [{name='a', type='lamp', localPort=1, shades=['" + shade +
                             "']}]";
    start(text);
    EXPECT_THAT(running->watched_paths(),
                ::testing::UnorderedElementsAre(options.path, options.bundled_plugins,
                                                folder.path() + "/more", authority, shade));
    EXPECT_THAT(reload(text).keys, IsEmpty());

    folder.write("ca.pem", "two");
    folder.write("shade", "two");
    const changes found = reload(text);
    EXPECT_THAT(found.keys, ElementsAre("transport.tls.trustedCaFile"));
    EXPECT_THAT(found.proxies.changed, ElementsAre("a"));
    EXPECT_TRUE(found.outdates("tls"));
}

TEST_F(reloading, follows_a_plugin_from_its_arrival_to_its_removal) {
    start(more);
    install_lamp("1");
    const std::string text = more + "proxies = [{name='a', type='lamp', localPort=1}]";
    const changes arrival = reload(text);
    EXPECT_THAT(arrival.plugins.added, ElementsAre("lamp"));
    EXPECT_THAT(arrival.keys, IsEmpty());

    install_lamp("2");
    const changes upgrade = reload(text);
    EXPECT_THAT(upgrade.plugins.changed, ElementsAre("lamp"));
    EXPECT_THAT(upgrade.proxies.changed, ElementsAre("a"));

    remove_lamp();
    const changes removal = reload(more);
    EXPECT_THAT(removal.plugins.removed, ElementsAre("lamp"));
    EXPECT_THAT(removal.keys, IsEmpty());

    install_lamp("3");
    EXPECT_THAT(reload(more + "watts = 60").keys, ElementsAre("watts"));
}

TEST_F(reloading, says_that_a_plugin_in_use_was_removed_even_if_not_strict) {
    options.strict = false;
    install_lamp("1");
    start(more);
    remove_lamp();
    EXPECT_THAT(error(more + "Watts = 60"), StartsWith("2: Watts: the plugin lamp was removed"));
    EXPECT_THAT(error(more + "proxies = [{name='a', type='lamp', localPort=1}]"),
                StartsWith("2: proxies[0].type: the plugin lamp was removed"));

    for (const std::string name : {"auth-token", "tls", "transport-tcp", "toml"}) {
        remove_plugin(name);
        EXPECT_THAT(errors(more), Contains(HasSubstr("the plugin " + name + " was removed")));
    }
}

TEST_F(reloading, tries_a_new_plugin_that_nothing_needs) {
    options.trial_program = testing::trial_program();
    start(more);
    const std::string file = folder.write("more/crash.so", testing::proxy_plugin("crash"));
    EXPECT_THAT(testing::failure_of([&] { load(more); }), StartsWith(file + ": crashed"));
    options.running = nullptr;
    EXPECT_THAT(errors(more), IsEmpty());
}

TEST_F(reloading, lists_the_keys_that_need_a_restart) {
    start("threads = 3");
    EXPECT_THAT(running->restart_keys(), ElementsAre(Pair("threads", "3")));
}

TEST_F(reloading, may_be_given_the_text_in_place_of_the_file) {
    options.text = "user = 'given'";
    EXPECT_EQ(load("user = 'on disk'")["user"].text(), "given");
}

TEST_F(reloading, compares_many_proxies_faster_than_it_reads_them) {
    std::string text;
    for (int index = 0; index < 5'000; ++index) {
        text += "[[proxies]]\nname = 'p" + std::to_string(index) + "'\nlocalPort = 80\n";
    }
    start(text);
    const std::clock_t begun = std::clock();
    load(text);
    const std::clock_t read = std::clock();
    EXPECT_EQ(compare(*running, *loaded).proxies.kept.size(), 5'000);
    EXPECT_LT(std::clock() - read, read - begun);
}

} // namespace
} // namespace culvert::config
