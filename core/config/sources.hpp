// Keys with the note `x-source`, which name a file or a command that yields a secret.
//
// One with `x-fills` is read here, as part of loading, so its text is compared in a reload like any
// value and no loop waits for it. A plugin reads the others itself, with culvert::source.
#pragma once

#include "config/config.hpp"
#include "config/problems.hpp"

#include <nlohmann/json.hpp>

namespace culvert::config {

/// Gives such a key its members.
void expand_source(nlohmann::json& key);

/// Reports each command, unless `options` allow them.
void check_sources(nlohmann::json& root, const nlohmann::json& keys, const location& at,
                   const load_options& options, problems& found);

/// Sets each key that a source fills. Only for a config without errors. Blocks.
void read_sources(nlohmann::json& root, const nlohmann::json& keys, const location& at,
                  problems& found);

} // namespace culvert::config
