// The plugins on disk: what their manifests promise, and their code once something needs it.
#pragma once

#include <culvert/abi/plugin.h>

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::plugin {

/// One plugin file with a valid manifest.
class module;

/// One entry of a manifest's `provides`.
struct provision {
    std::string interface_id;
    std::string name;
    std::string role;                    ///< Layers: the job that the core picks it by.
    std::vector<std::string> gives;      ///< Transports: the roles that need no layer.
    std::string listens_if;              ///< Transports: the server key that turns it on.
    std::vector<std::string> extensions; ///< Formats: file endings, such as ".toml".
    std::shared_ptr<module> owner;

    /// Loads the plugin if this is its first use. Any thread; throws `failure`.
    template <class Table>
    [[nodiscard]] const Table& table() const {
        return *static_cast<const Table*>(load(sizeof(Table)));
    }

private:
    [[nodiscard]] const void* load(std::size_t least_size) const;
};

class catalog {
public:
    /// Reads the manifests in `directories`, and runs no plugin's code. Throws `failure`.
    catalog(const std::vector<std::string>& directories, const culvert_host& host);

    /// Reads more directories, whose plugins replace earlier ones of the same name. Throws
    /// `failure`, and has then changed nothing. Provisions found before are no longer valid.
    void add(const std::vector<std::string>& directories);

    [[nodiscard]] const provision* find(std::string_view interface_id, std::string_view name) const;
    [[nodiscard]] const provision* find_layer(std::string_view role) const;
    [[nodiscard]] std::vector<const provision*> all(std::string_view interface_id) const;
    [[nodiscard]] const std::vector<std::shared_ptr<module>>& modules() const { return modules_; }

private:
    const culvert_host* host_;
    std::vector<std::shared_ptr<module>> modules_; ///< In the order of their names.
    std::vector<provision> provisions_;
};

} // namespace culvert::plugin
