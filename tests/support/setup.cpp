#include "support/setup.hpp"

#include "io/system.hpp"

#include <gtest/gtest.h>

#include <unistd.h>

namespace culvert::test {

scratch_file::scratch_file(std::string_view content)
    : path_(::testing::TempDir() + "culvert-XXXXXX") {
    const io::descriptor file(::mkstemp(path_.data()));
    if (::write(file.get(), content.data(), content.size()) != std::ssize(content)) {
        throw failure(path_ + ": " + io::error_text());
    }
}

scratch_file::~scratch_file() {
    ::unlink(path_.c_str());
}

std::shared_ptr<const session::setup> load_setup(culvert_side side, std::string_view config) {
    const scratch_file file(config.empty() ? "{}" : config);
    return std::make_shared<session::setup>(
        side, config::configuration::load(
                  {.side = side, .path = file.path(), .bundled_plugins = CULVERT_PLUGINS}));
}

} // namespace culvert::test
