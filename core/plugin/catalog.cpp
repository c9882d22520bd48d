#include "plugin/catalog.hpp"

#include "plugin/key_set.hpp"
#include "plugin/module.hpp"
#include "plugin/printable.hpp"

#include <culvert/abi/layer.h>

#include <fmt/format.h>

#include <filesystem>
#include <set>

namespace culvert::plugin {
namespace {

namespace fs = std::filesystem;
using module_list = std::vector<std::shared_ptr<module>>;

/// Things of which there may be only one, each with the file that has it.
class claims {
public:
    void add(const std::string& what, const module& owner) {
        const auto [first, is_new] = owners_.try_emplace(what, owner.path());
        if (!is_new) {
            throw failure(fmt::format("{} and {} both claim {}", printable_path(first->second),
                                      printable_path(owner.path()), what));
        }
    }

private:
    std::map<std::string, std::string> owners_;
};

std::set<fs::path> plugin_files(const std::string& directory) {
    std::error_code error;
    std::set<fs::path> files;
    for (const auto& entry : fs::directory_iterator(directory, error)) {
        // Editors and copying tools leave hidden files behind.
        if (entry.path().extension() == ".so" &&
            !entry.path().filename().native().starts_with('.')) {
            files.insert(entry.path());
        }
    }
    if (error) {
        throw failure(fmt::format("{}: cannot read this folder of plugins: {}",
                                  printable_path(directory), error.message()));
    }
    return files;
}

module_list scan(const std::string& directory, manifest_reader& reader, const culvert_host& host) {
    module_list found;
    claims names;
    std::vector<std::string> refusals;
    for (const fs::path& file : plugin_files(directory)) {
        try {
            found.push_back(std::make_shared<module>(file.string(), reader, host));
            names.add("the plugin name " + printable(found.back()->name()), *found.back());
        } catch (const failure& refusal) {
            refusals.emplace_back(refusal.what());
        }
    }
    if (!refusals.empty()) {
        throw failure(fmt::format("{}", fmt::join(refusals, "\n")));
    }
    return found;
}

std::vector<provision> exclusive_provisions(const module_list& modules) {
    std::vector<provision> provisions;
    claims claimed;
    for (const auto& owner : modules) {
        for (const provision& provided : owner->provides()) {
            claimed.add(fmt::format("{} \"{}\"", printable(provided.interface_id),
                                    printable(provided.name)),
                        *owner);
            if (!provided.role.empty()) {
                claimed.add("the role " + provided.role, *owner);
            }
            for (const std::string& extension : provided.extensions) {
                claimed.add("the file ending " + printable(extension), *owner);
            }
            provisions.emplace_back(provided).owner = owner;
        }
    }
    return provisions;
}

void check_keys_are_exclusive(const module_list& modules, culvert_side side) {
    key_set all;
    for (const auto& owner : modules) {
        for (const nlohmann::json* keys : owner->keys(side)) {
            all.add(*keys, owner->path());
        }
    }
}

} // namespace

const void* provision::load(std::size_t least_size) const {
    return owner->table(*this, least_size);
}

catalog::catalog(const std::vector<std::string>& directories, const culvert_host& host)
    : host_(&host) {
    add(directories);
}

void catalog::add(const std::vector<std::string>& directories) {
    if (directories.empty()) {
        return;
    }
    manifest_reader reader;
    module_list modules = modules_;
    for (const std::string& directory : directories) {
        for (const auto& found : scan(directory, reader, *host_)) {
            std::erase_if(modules, [&](const auto& old) { return old->name() == found->name(); });
            modules.push_back(found);
        }
    }
    std::ranges::sort(modules, {}, &module::name);
    auto provisions = exclusive_provisions(modules);
    check_keys_are_exclusive(modules, CULVERT_SERVER);
    check_keys_are_exclusive(modules, CULVERT_CLIENT);
    provisions_ = std::move(provisions);
    modules_ = std::move(modules);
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
