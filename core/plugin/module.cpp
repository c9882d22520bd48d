#include "plugin/module.hpp"

#include "plugin/library.hpp"
#include "plugin/printable.hpp"
#include "plugin/retired.hpp"
#include "plugin/trial.hpp"

#include <fmt/format.h>

namespace culvert::plugin {

plugin::module::module(std::string path, std::shared_ptr<const private_copy> copy,
                       manifest promised, const culvert_host& host, std::string trial_program)
    : path_(std::move(path)), copy_(std::move(copy)), manifest_(std::move(promised)), host_(&host),
      trial_program_(std::move(trial_program)) {}

plugin::module::~module() {
    if (code_ != nullptr) {
        retire(std::move(code_), info());
    }
}

plugin_info module::info() const {
    plugin_info described{.name = name(),
                          .version = manifest_.version,
                          .description = manifest_.description,
                          .path = path_,
                          .state = loaded() ? "loaded" : "available"};
    for (const provision& provided : provides()) {
        described.provides.push_back({provided.interface_id, provided.name});
    }
    return described;
}

std::vector<const nlohmann::json*> module::keys(culvert_side side) const {
    std::vector parts{definition("common"),
                      definition(side == CULVERT_SERVER ? "server" : "client")};
    std::erase(parts, nullptr);
    return parts;
}

const nlohmann::json* module::keys_of(const provision& type) const {
    return definition(definition_name(type));
}

void module::try_once() {
    const std::scoped_lock lock(mutex_);
    try {
        if (!passed_ && !trial_program_.empty()) {
            try_in_child(trial_program_, *copy_);
        }
        passed_ = true;
    } catch (const failure& cause) {
        refuse(cause.what());
    }
}

void module::load() {
    if (loaded()) {
        return;
    }
    try_once();
    const std::scoped_lock lock(mutex_);
    try {
        if (code_ == nullptr) {
            code_ = std::make_unique<library>(copy_);
        }
        if (!loaded()) {
            code_->enter(*host_);
            loaded_ = true;
        }
    } catch (const std::exception& cause) {
        refuse(cause.what());
    }
}

const void* module::table(const provision& provided, std::size_t least_size) {
    load();
    try {
        return code_->table(provided, least_size);
    } catch (const failure& cause) {
        refuse(cause.what());
    }
}

const nlohmann::json* module::definition(std::string_view name) const {
    const auto found = manifest_.definitions.find(name);
    return found == manifest_.definitions.end() ? nullptr : &*found;
}

void module::refuse(std::string_view cause) const {
    throw failure(fmt::format("{}: {}", printable_path(path_), cause));
}

} // namespace culvert::plugin
