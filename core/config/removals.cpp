#include "config/removals.hpp"

#include "plugin/letter_case.hpp"
#include "plugin/module.hpp"
#include "plugin/printable.hpp"

#include <culvert/abi/format.h>

#include <fmt/format.h>

namespace culvert::config {
namespace {

bool has_key(const nlohmann::json& group, std::string_view path) {
    if (!group.contains("properties")) {
        return false;
    }
    const std::size_t dot = path.find('.');
    const auto& keys = group["properties"].get_ref<const nlohmann::json::object_t&>();
    return std::ranges::any_of(keys, [&](const auto& key) {
        return plugin::same_but_for_case(key.first, path.substr(0, dot)) &&
               (dot == std::string_view::npos || has_key(key.second, path.substr(dot + 1)));
    });
}

} // namespace

removals::removals(const plugin::catalog* running, const plugin::catalog& fresh, culvert_side side)
    : side_(side) {
    if (running == nullptr) {
        return;
    }
    for (const auto& old : running->modules()) {
        if (fresh.named(old->name()) == nullptr) {
            gone_.push_back(old.get());
        }
    }
}

std::optional<std::string> removals::of_provision(std::string_view interface_id,
                                                  std::string_view name) const {
    return first([&](const plugin::module&, const plugin::provision& provided) {
        return provided.interface_id == interface_id && provided.name == name;
    });
}

std::optional<std::string> removals::of_role(std::string_view role) const {
    return first([&](const plugin::module&, const plugin::provision& provided) {
        return provided.role == role;
    });
}

std::optional<std::string> removals::of_listener() const {
    return first([](const plugin::module&, const plugin::provision& provided) {
        return !provided.listens_if.empty();
    });
}

std::optional<std::string> removals::of_format_in_use() const {
    return first([](const plugin::module& owner, const plugin::provision& provided) {
        return provided.interface_id == CULVERT_FORMAT_ID && owner.loaded();
    });
}

std::optional<std::string> removals::of_key(std::string_view path) const {
    return first([&](const plugin::module& owner, const plugin::provision&) {
        return std::ranges::any_of(
            owner.keys(side_), [&](const nlohmann::json* keys) { return has_key(*keys, path); });
    });
}

std::optional<std::string> removals::first(
    const std::function<bool(const plugin::module&, const plugin::provision&)>& had) const {
    for (const plugin::module* owner : gone_) {
        for (const plugin::provision& provided : owner->provides()) {
            if (had(*owner, provided)) {
                return fmt::format("the plugin {} was removed, but the config still uses it",
                                   plugin::printable(owner->name()));
            }
        }
    }
    return std::nullopt;
}

} // namespace culvert::config
