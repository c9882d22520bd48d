// For tests of plugins and configs: scratch folders, and a host that has only the values table.
#pragma once

#include <culvert/base.hpp>

#include <filesystem>
#include <functional>

namespace culvert::testing {

/// A fresh folder that is removed with all that is in it.
class scratch_folder : pinned {
public:
    scratch_folder();
    ~scratch_folder();

    [[nodiscard]] std::string path() const { return path_; }

    /// Returns the file's path. Makes the folders in `name`.
    std::string write(const std::string& name, std::string_view content) const;

private:
    std::filesystem::path path_;
};

[[nodiscard]] std::string content_of(const std::string& path);

/// The bytes of the plugin in fixtures/.
[[nodiscard]] std::string beacon_plugin();

/// The same with another manifest, which must not be longer than its own.
[[nodiscard]] std::string plugin_with(std::string manifest);

/// The same as a plugin `name` with a proxy type `name`, and these definitions as its schema.
[[nodiscard]] std::string proxy_plugin(const std::string& name,
                                       const std::string& definitions = "{}",
                                       const std::string& version = "1");

[[nodiscard]] std::string trial_program();

/// The message of the `failure` that `action` throws, or "" if it throws none.
[[nodiscard]] std::string failure_of(const std::function<void()>& action);

} // namespace culvert::testing
