#include "plugin/catalog.hpp"

#include "plugin/key_set.hpp"
#include "plugin/printable.hpp"
#include "plugin/scanner.hpp"

#include <culvert/abi/layer.h>

#include <fmt/format.h>

namespace culvert::plugin {
namespace {

using files_by_name = std::map<std::string, plugin_file>;

/// Things of which there may be only one, each with the file that has it.
class claims {
public:
    void add(const std::string& what, const std::string& path) {
        const auto [first, is_new] = owners_.try_emplace(what, path);
        if (!is_new) {
            throw failure(fmt::format("{} and {} both claim {}", printable_path(first->second),
                                      printable_path(path), what));
        }
    }

private:
    std::map<std::string, std::string> owners_;
};

std::vector<provision> exclusive_provisions(const files_by_name& files) {
    std::vector<provision> provisions;
    claims claimed;
    for (const auto& [name, file] : files) {
        for (const provision& provided : file.plugin->provides()) {
            claimed.add(fmt::format("{} \"{}\"", printable(provided.interface_id),
                                    printable(provided.name)),
                        file.path);
            if (!provided.role.empty()) {
                claimed.add("the role " + provided.role, file.path);
            }
            for (const std::string& extension : provided.extensions) {
                claimed.add("the file ending " + printable(extension), file.path);
            }
            provisions.emplace_back(provided).owner = file.plugin;
        }
    }
    return provisions;
}

void check_keys_are_exclusive(const files_by_name& files, culvert_side side) {
    key_set all;
    for (const auto& [name, file] : files) {
        for (const nlohmann::json* keys : file.plugin->keys(side)) {
            all.add(*keys, file.path);
        }
    }
}

} // namespace

const std::string& provision::plugin_name() const {
    return owner->name();
}

bool provision::loaded() const {
    return owner->loaded();
}

void provision::preload() const {
    owner->load();
}

const void* provision::load(std::size_t least_size) const {
    return owner->table(*this, least_size);
}

catalog::catalog(const std::vector<std::string>& directories, const culvert_host& host,
                 const scan_options& options)
    : host_(&host) {
    scanner found(*this, host, options);
    for (const std::string& directory : directories) {
        found.read_folder(directory);
    }
    adopt(found);
}

void catalog::add(const std::vector<std::string>& directories, const scan_options& options) {
    scanner found(*this, *host_, options);
    for (const std::string& directory : directories) {
        found.read_folder(directory);
    }
    found.try_newcomers();
    adopt(found);
}

std::shared_ptr<module> catalog::add_file(const std::string& path, const scan_options& options) {
    scanner found(*this, *host_, options);
    auto added = found.read_file(path);
    found.try_newcomers();
    adopt(found);
    return added;
}

void catalog::adopt(const scanner& found) {
    const files_by_name& files = found.result();
    auto provisions = exclusive_provisions(files);
    check_keys_are_exclusive(files, CULVERT_SERVER);
    check_keys_are_exclusive(files, CULVERT_CLIENT);
    provisions_ = std::move(provisions);
    modules_.clear();
    for (const auto& [name, file] : files) {
        modules_.push_back(file.plugin);
        paths_[name] = file.path;
    }
}

const module* catalog::named(std::string_view name) const {
    const auto found = std::ranges::find(modules_, name, &module::name);
    return found == modules_.end() ? nullptr : found->get();
}

const std::string& catalog::path_of(const module& listed) const {
    return paths_.at(listed.name());
}

const provision* catalog::find(std::string_view interface_id, std::string_view name) const {
    const auto found = std::ranges::find_if(provisions_, [&](const provision& candidate) {
        return candidate.interface_id == interface_id && candidate.name == name;
    });
    return found == provisions_.end() ? nullptr : &*found;
}

const provision* catalog::find_layer(std::string_view role) const {
    const auto found = std::ranges::find_if(provisions_, [&](const provision& candidate) {
        return candidate.interface_id == CULVERT_LAYER_ID && candidate.role == role;
    });
    return found == provisions_.end() ? nullptr : &*found;
}

std::vector<const provision*> catalog::all(std::string_view interface_id) const {
    std::vector<const provision*> found;
    for (const provision& candidate : provisions_) {
        if (candidate.interface_id == interface_id) {
            found.push_back(&candidate);
        }
    }
    return found;
}

} // namespace culvert::plugin
