#include "plugin/library.hpp"

#include "plugin/printable.hpp"

#include <fmt/format.h>

#include <dlfcn.h>
#include <link.h>

namespace culvert::plugin {
namespace {

/// The loader's complaint, less the path of the copy, which means nothing to a reader.
std::string loader_complaint(const std::string& path, const std::error_code& error) {
    const char* words = dlerror(); // NOLINT(concurrency-mt-unsafe): each thread has its own.
    std::string complaint = words == nullptr ? error.message() : words;
    if (const std::string prefix = path + ": "; complaint.starts_with(prefix)) {
        complaint.erase(0, prefix.size());
    }
    return printable_path(complaint);
}

/// Whether the library is loaded. If it is, it gains the `flags`.
bool reopen(const std::string& path, int flags) {
    void* found = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | flags);
    if (found != nullptr) {
        dlclose(found);
    }
    return found != nullptr;
}

/// The libraries that plugins link are seldom written to be unloaded: they leave behind threads,
/// destructors for thread-local keys, and memory that each new load would take again.
void keep_linked_libraries() {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* list) {
            static_cast<std::vector<std::string>*>(list)->emplace_back(object->dlpi_name);
            return 0;
        },
        &paths);
    for (const std::string& path : paths) {
        if (path.starts_with('/') && !path.starts_with(private_copy::path_prefix)) {
            reopen(path, RTLD_NODELETE);
        }
    }
}

} // namespace

library::library(std::shared_ptr<const private_copy> copy) : copy_(std::move(copy)) {
    std::error_code error;
    code_.load(copy_->path(), error,
               boost::dll::load_mode::rtld_now | boost::dll::load_mode::rtld_local);
    if (error) {
        throw failure("cannot be loaded: " + loader_complaint(copy_->path(), error));
    }
}

void library::enter(const culvert_host& host) {
    constexpr const char* entry = "culvert_plugin_entry";
    if (!code_.has(entry)) {
        throw failure(fmt::format("cannot be loaded: it does not export the symbol {}", entry));
    }
    const culvert_plugin* plugin = code_.get<decltype(culvert_plugin_entry)>(entry)(&host);
    if (plugin == nullptr || plugin->size < offsetof(culvert_plugin, loose_objects) ||
        plugin->find == nullptr) {
        throw failure("cannot be loaded: it cannot work with this version of Culvert");
    }
    plugin_ = plugin;
}

const void* library::table(const provision& provided, std::size_t least_size) const {
    const void* found = plugin_->find(provided.interface_id.c_str(), provided.name.c_str());
    if (found == nullptr) {
        refuse_table(provided, "is missing");
    }
    if (*static_cast<const std::uint32_t*>(found) < least_size) {
        refuse_table(provided, "is too small");
    }
    return found;
}

bool library::is_idle() const {
    return plugin_ == nullptr || plugin_->size <= offsetof(culvert_plugin, loose_objects) ||
           plugin_->loose_objects == nullptr || plugin_->loose_objects() == 0;
}

bool library::unload() {
    keep_linked_libraries();
    plugin_ = nullptr;
    code_.unload();
    return !reopen(copy_->path(), 0);
}

void refuse_table(const provision& provided, std::string_view fault) {
    throw failure(fmt::format("its table for {} \"{}\" {}", printable(provided.interface_id),
                              printable(provided.name), fault));
}

} // namespace culvert::plugin
