// Exports a plugin's tables:
//
//     CULVERT_PLUGIN(culvert::proxy_type<my_entry>("mine"))
//
// Each interface's header has the function that makes its `provision`.
#pragma once

#include <culvert/base.hpp>

#include <array>

namespace culvert {

/// One entry of the manifest's `provides`, with its table.
struct provision {
    std::string_view interface_id;
    std::string_view name;
    const void* table;
};

template <std::size_t Count>
const void* find_provision(const std::array<provision, Count>& provisions,
                           std::string_view interface_id, std::string_view name) noexcept {
    const auto found = std::ranges::find_if(provisions, [&](const provision& candidate) {
        return candidate.interface_id == interface_id && candidate.name == name;
    });
    return found == provisions.end() ? nullptr : found->table;
}

} // namespace culvert

#define CULVERT_PLUGIN(...)                                                                        \
    namespace {                                                                                    \
    const culvert_host* culvert_plugin_host = nullptr;                                             \
    }                                                                                              \
    const culvert_host& culvert::host() noexcept {                                                 \
        return *culvert_plugin_host;                                                               \
    }                                                                                              \
    const culvert_plugin* culvert_plugin_entry(const culvert_host* host) {                         \
        culvert_plugin_host = host;                                                                \
        static constexpr culvert_plugin plugin{                                                    \
            sizeof(culvert_plugin),                                                                \
            [](const char* interface_id, const char* name) noexcept {                              \
                return culvert::find_provision(std::array{__VA_ARGS__}, interface_id, name);       \
            },                                                                                     \
            culvert::loose_object::count};                                                         \
        return &plugin;                                                                            \
    }
