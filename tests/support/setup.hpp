// The built plugins, loaded as the program loads them and reached only through their C ABI.
#pragma once

#include "session/setup.hpp"

namespace culvert::test {

/// A file that lasts as long as this object.
class scratch_file : pinned {
public:
    explicit scratch_file(std::string_view content);
    ~scratch_file();

    [[nodiscard]] const std::string& path() const noexcept { return path_; }

private:
    std::string path_;
};

/// For a config in TOML. Throws `failure`.
[[nodiscard]] std::shared_ptr<const session::setup> load_setup(culvert_side side,
                                                               std::string_view config = {});

} // namespace culvert::test
