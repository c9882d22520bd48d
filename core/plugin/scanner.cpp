#include "plugin/scanner.hpp"

#include "plugin/printable.hpp"

#include <culvert/abi/format.h>

#include <fmt/format.h>

#include <filesystem>
#include <set>

namespace culvert::plugin {
namespace {

std::set<std::string> plugin_paths(const std::string& folder, std::error_code& error) {
    std::set<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        // Editors and copying tools leave hidden files behind.
        if (entry.path().extension() == ".so" &&
            !entry.path().filename().native().starts_with('.')) {
            paths.insert(entry.path());
        }
    }
    return paths;
}

bool provides_a_format(const module& candidate) {
    return std::ranges::count(candidate.provides(), CULVERT_FORMAT_ID, &provision::interface_id) >
           0;
}

} // namespace

scanner::scanner(const catalog& earlier, const culvert_host& host, const scan_options& options)
    : host_(&host), options_(&options) {
    for (const auto& listed : earlier.modules()) {
        found_[listed->name()] = {listed, earlier.path_of(*listed)};
    }
}

void scanner::read_folder(const std::string& folder) {
    std::error_code error;
    std::map<std::string, std::string> paths_by_name;
    for (const std::string& path : plugin_paths(folder, error)) {
        const auto read = read_file(path);
        if (read == nullptr) {
            continue;
        }
        if (const auto [first, is_new] = paths_by_name.emplace(read->name(), path); !is_new) {
            refusals_.push_back(fmt::format("{} and {} both claim the plugin name {}",
                                            printable_path(first->second), printable_path(path),
                                            printable(read->name())));
        }
    }
    if (error) {
        refusals_.push_back(fmt::format("{}: cannot read this folder of plugins: {}",
                                        printable_path(folder), error.message()));
    }
}

std::shared_ptr<module> scanner::read_file(const std::string& path) {
    try {
        auto read = module_for(path);
        if (options_->formats_only && !provides_a_format(*read)) {
            return nullptr;
        }
        found_[read->name()] = {read, path};
        return read;
    } catch (const std::exception& cause) {
        refusals_.push_back(fmt::format("{}: {}", printable_path(path), cause.what()));
        return nullptr;
    }
}

void scanner::try_newcomers() {
    for (const auto& [name, file] : found_) {
        try {
            if (options_->running != nullptr &&
                options_->running->named(name) != file.plugin.get()) {
                file.plugin->try_once();
            }
        } catch (const failure& refusal) {
            refusals_.emplace_back(refusal.what());
        }
    }
}

const std::map<std::string, plugin_file>& scanner::result() const {
    if (!refusals_.empty() && !options_->formats_only) {
        throw failure(fmt::format("{}", fmt::join(refusals_, "\n")));
    }
    return found_;
}

std::shared_ptr<module> scanner::module_for(const std::string& path) {
    auto copy = std::make_shared<const private_copy>(path);
    if (options_->running != nullptr) {
        for (const auto& running : options_->running->modules()) {
            if (running->copy().has_same_bytes(*copy)) {
                return running;
            }
        }
    }
    if (!reader_) {
        reader_.emplace();
    }
    manifest promised = reader_->read_from(copy->path());
    return std::make_shared<module>(path, std::move(copy), std::move(promised), *host_,
                                    options_->trial_program);
}

} // namespace culvert::plugin
