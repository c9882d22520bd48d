// One version of a plugin: a private copy of its file, its manifest, and its code once something
// needs that. Catalogs share a module for as long as the file has the same bytes.
#pragma once

#include "plugin/inventory.hpp"
#include "plugin/manifest.hpp"
#include "plugin/private_copy.hpp"

#include <atomic>
#include <mutex>

namespace culvert::plugin {

class library;

/// Any thread may use a module, or destroy it. Failures name its file.
class module : pinned {
public:
    module(std::string path, std::shared_ptr<const private_copy> copy, manifest promised,
           const culvert_host& host, std::string trial_program);

    /// Hands the code, if it was loaded, to retired.hpp.
    ~module();

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const private_copy& copy() const { return *copy_; }
    [[nodiscard]] bool loaded() const { return loaded_; }
    [[nodiscard]] plugin_info info() const;
    [[nodiscard]] const std::string& name() const { return manifest_.name; }
    [[nodiscard]] const std::vector<provision>& provides() const { return manifest_.provides; }

    /// The object schemas of the keys that the plugin adds to one end's config.
    [[nodiscard]] std::vector<const nlohmann::json*> keys(culvert_side side) const;

    /// The object schema of the own keys of a proxy type or a visitor, or null if it has none.
    [[nodiscard]] const nlohmann::json* keys_of(const provision& type) const;

    /// Holds the trial, unless it has been passed or there is no program for it. Throws `failure`.
    void try_once();

    /// Tries and loads the plugin if need be. Throws `failure`.
    void load();

    /// The same, and then asks for a table.
    [[nodiscard]] const void* table(const provision& provided, std::size_t least_size);

private:
    [[nodiscard]] const nlohmann::json* definition(std::string_view name) const;
    [[noreturn]] void refuse(std::string_view cause) const;

    std::string path_;
    std::shared_ptr<const private_copy> copy_;
    manifest manifest_;
    const culvert_host* host_;
    std::string trial_program_;

    std::mutex mutex_; ///< Guards the next two, which no longer change once `loaded_` is set.
    bool passed_ = false;
    std::unique_ptr<library> code_;
    std::atomic<bool> loaded_ = false;
};

} // namespace culvert::plugin
