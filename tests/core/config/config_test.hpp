// A fixture that loads configs from text, with a private copy of the bundled plugins if asked.
#pragma once

#include "config/config.hpp"
#include "core/plugin/support.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace culvert::config {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

class config_test : public ::testing::Test {
protected:
    /// The root stays valid until the next load.
    value load(std::string_view text) {
        options.path = folder.write(file_name, text);
        loaded = configuration::load(options);
        return loaded->root();
    }

    /// Each line without the file's path, which it must start with: "3: key: message".
    std::vector<std::string> errors(std::string_view text) {
        std::istringstream all(testing::failure_of([&] { load(text); }));
        std::vector<std::string> lines;
        for (std::string line; std::getline(all, line);) {
            EXPECT_THAT(line, StartsWith(options.path + ":"));
            lines.push_back(line.substr(std::min(line.size(), options.path.size() + 1)));
        }
        return lines;
    }

    std::string error(std::string_view text) {
        const std::vector<std::string> lines = errors(text);
        EXPECT_THAT(lines, ::testing::SizeIs(1));
        return lines.empty() ? "" : lines.front();
    }

    void remove_plugin(const std::string& name) {
        const std::string copy = folder.path() + "/bundled";
        if (options.bundled_plugins != copy) {
            std::filesystem::copy(std::exchange(options.bundled_plugins, copy), copy);
        }
        ASSERT_TRUE(std::filesystem::remove(copy + "/" + name + ".so"));
    }

    testing::scratch_folder folder;
    std::string file_name = "config";
    load_options options{.side = CULVERT_CLIENT, .bundled_plugins = CULVERT_PLUGINS};
    std::shared_ptr<const configuration> loaded;
};

} // namespace culvert::config
