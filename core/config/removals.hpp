// The plugins that run and that a reload no longer finds. Where the config still uses one, the
// error says so, since "unknown key" would send the reader looking for a typo.
#pragma once

#include "plugin/catalog.hpp"

#include <functional>
#include <optional>

namespace culvert::config {

/// Each answer is a sentence such as "the plugin tcp was removed, but the config still uses it", or
/// nothing if no removed plugin had what is asked for.
class removals {
public:
    /// `running` is null at start-up.
    removals(const plugin::catalog* running, const plugin::catalog& fresh, culvert_side side);

    [[nodiscard]] std::optional<std::string> of_provision(std::string_view interface_id,
                                                          std::string_view name) const;
    [[nodiscard]] std::optional<std::string> of_role(std::string_view role) const;
    [[nodiscard]] std::optional<std::string> of_listener() const;
    [[nodiscard]] std::optional<std::string> of_format_in_use() const;

    /// For a key or a group of keys, in any letter case.
    [[nodiscard]] std::optional<std::string> of_key(std::string_view path) const;

private:
    [[nodiscard]] std::optional<std::string>
    first(const std::function<bool(const plugin::module&, const plugin::provision&)>& had) const;

    std::vector<const plugin::module*> gone_;
    culvert_side side_;
};

} // namespace culvert::config
