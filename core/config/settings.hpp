// What a reload compares: each key outside the lists with its owner and its notes, and the contents
// of the files that keys name, as they were when the config was loaded.
#pragma once

#include "config/schema.hpp"

namespace culvert::config {

/// A digest of each file's contents, by its name as written. The contents may be secret.
using file_digests = std::map<std::string, std::size_t>;

struct setting {
    nlohmann::json value; ///< Null if the key is absent.
    file_digests files;
    std::string plugin_name; ///< Empty for a key of the core's.
    std::string reload;      ///< The key's `x-reload` note.
    bool is_default = false;
};

struct settings {
    /// `root` has passed the checks of `composed`.
    settings(const nlohmann::json& root, const schema& composed, culvert_side side,
             const plugin::catalog& plugins);

    std::map<std::string, setting> keys; ///< By path, such as "auth.token".

    /// For the proxies and visitors that have any: by the list's path, and the name.
    std::map<std::pair<std::string, std::string>, file_digests> entry_files;
};

} // namespace culvert::config
