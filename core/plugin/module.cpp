#include "plugin/module.hpp"

#include "plugin/elf.hpp"
#include "plugin/printable.hpp"

#include <boost/dll/shared_library.hpp>
#include <fmt/format.h>

#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>

namespace culvert::plugin {
namespace {

constexpr std::size_t manifest_size_limit = std::size_t{256} * 1024;

/// Whoever owns the program could replace it, so trusting that user with plugins risks nothing.
bool is_trusted(uid_t owner) {
    struct stat program{};
    return owner == 0 || owner == geteuid() ||
           (stat("/proc/self/exe", &program) == 0 && owner == program.st_uid);
}

void check_permissions(const std::string& path) {
    struct stat file{};
    if (stat(path.c_str(), &file) != 0) {
        throw failure("cannot be read: " + std::generic_category().message(errno));
    }
    if (!S_ISREG(file.st_mode)) {
        throw failure("not a regular file");
    }
    if ((file.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        throw failure("other users may write this file; run chmod go-w on it");
    }
    if (!is_trusted(file.st_uid)) {
        throw failure("another user owns this file and may write it; run chown on it");
    }
}

struct loaded_library {
    boost::dll::shared_library library;
    const culvert_plugin* plugin = nullptr;
};

/// Calls a file's entry point once, however many catalogs list the file.
const culvert_plugin* load(const std::string& path, const culvert_host& host) {
    static std::mutex mutex;
    // Never destroyed: streams point into a plugin's code until the process is gone.
    static auto& libraries = *new std::map<void*, loaded_library>;

    const std::scoped_lock lock(mutex);
    boost::dll::shared_library library(std::filesystem::absolute(path),
                                       boost::dll::load_mode::rtld_now |
                                           boost::dll::load_mode::rtld_local);
    constexpr const char* entry = "culvert_plugin_entry";
    if (!library.has(entry)) {
        throw failure(fmt::format("it does not export {}", entry));
    }
    const auto [loaded, is_new] = libraries.try_emplace(library.native());
    if (is_new) {
        loaded->second.plugin = library.get<decltype(culvert_plugin_entry)>(entry)(&host);
        loaded->second.library = std::move(library);
    }
    const culvert_plugin* plugin = loaded->second.plugin;
    if (plugin == nullptr || plugin->size < sizeof(culvert_plugin) || plugin->find == nullptr) {
        throw failure("it cannot work with this version of Culvert");
    }
    return plugin;
}

} // namespace

plugin::module::module(std::string path, manifest_reader& reader, const culvert_host& host)
    : path_(std::move(path)), host_(&host) {
    try {
        check_permissions(path_);
        const auto text = read_section(path_, CULVERT_MANIFEST_SECTION, manifest_size_limit);
        if (!text) {
            throw failure("not a Culvert plugin: it has no manifest");
        }
        manifest_ = reader.read(*text);
    } catch (const std::exception& error) {
        refuse(error.what());
    }
}

std::vector<const nlohmann::json*> module::keys(culvert_side side) const {
    std::vector parts{definition("common"),
                      definition(side == CULVERT_SERVER ? "server" : "client")};
    std::erase(parts, nullptr);
    return parts;
}

const nlohmann::json* module::proxy_keys(std::string_view type) const {
    return definition(fmt::format("{}{}", proxy_definition_prefix, type));
}

const void* module::table(const provision& provided, std::size_t least_size) {
    if (plugin_ == nullptr) {
        try {
            plugin_ = load(path_, *host_);
        } catch (const std::exception& error) {
            refuse("cannot be loaded: " + printable_path(error.what()));
        }
    }
    const void* table = plugin_.load()->find(provided.interface_id.c_str(), provided.name.c_str());
    if (table == nullptr || *static_cast<const std::uint32_t*>(table) < least_size) {
        refuse(fmt::format("its table for {} \"{}\" is {}", printable(provided.interface_id),
                           printable(provided.name), table == nullptr ? "missing" : "too small"));
    }
    return table;
}

const nlohmann::json* module::definition(std::string_view name) const {
    const auto found = manifest_.definitions.find(name);
    return found == manifest_.definitions.end() ? nullptr : &*found;
}

void module::refuse(std::string_view cause) const {
    throw failure(fmt::format("{}: {}", printable_path(path_), cause));
}

} // namespace culvert::plugin
