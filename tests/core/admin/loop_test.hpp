// A fixture with a loop on the test's own thread, and a scratch folder.
#pragma once

#include "io/loop.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

namespace culvert::admin {

using namespace std::chrono_literals;

class loop_test : public ::testing::Test {
protected:
    loop_test() {
        loop.make_current();
        std::filesystem::create_directory(folder);
    }

    ~loop_test() override {
        while (loop.wind_down() || loop.busy()) {
        }
        std::filesystem::remove_all(folder);
    }

    void run_for(io::clock::duration time) {
        io::timer stopper(bind<&io::loop::stop>(&loop));
        stopper.start(time);
        loop.run();
    }

    /// False if `condition` has not come true within seconds.
    bool run_until(const std::function<bool()>& condition) {
        const auto deadline = io::clock::now() + 8s;
        while (!condition() && io::clock::now() < deadline) {
            run_for(2ms);
        }
        return condition();
    }

    /// Writes in place, and makes the folders in `name`.
    void write(const std::string& name, std::string_view content) const {
        std::filesystem::create_directories((folder / name).parent_path());
        std::ofstream(folder / name) << content;
    }

    io::loop loop;
    std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("culvert-" + io::random_hex(8));
};

} // namespace culvert::admin
