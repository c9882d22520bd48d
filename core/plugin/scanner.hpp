// One pass over plugin files. It goes on past a bad file, so that all of them are reported at once.
#pragma once

#include "plugin/module.hpp"

#include <optional>

namespace culvert::plugin {

struct plugin_file {
    std::shared_ptr<module> plugin;
    std::string path;
};

class scanner {
public:
    /// Starts from the plugins of `earlier`, which those found here replace by name.
    scanner(const catalog& earlier, const culvert_host& host, const scan_options& options);

    void read_folder(const std::string& folder);

    /// Null if the file is refused or passed over.
    std::shared_ptr<module> read_file(const std::string& path);

    /// In a reload, tries the plugins that do not run yet.
    void try_newcomers();

    /// By the plugins' names. Throws `failure` with all refusals, one to a line.
    [[nodiscard]] const std::map<std::string, plugin_file>& result() const;

private:
    [[nodiscard]] std::shared_ptr<module> module_for(const std::string& path);

    const culvert_host* host_;
    const scan_options* options_;
    std::optional<manifest_reader> reader_; ///< Most reloads read no manifest.
    std::map<std::string, plugin_file> found_;
    std::vector<std::string> refusals_;
};

} // namespace culvert::plugin
