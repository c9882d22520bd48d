// The libraries of plugins that nothing in the host holds any more, on their way out.
//
//   last shared_ptr<module> dropped -> retiring -> idle -> unloaded, or pinned if it stays mapped
//
// The list belongs to the process and is never destroyed, so it unloads nothing at exit. Any
// thread may call these.
#pragma once

#include "plugin/inventory.hpp"

#include <memory>

namespace culvert::plugin {

class library;

/// Whether any library is yet to be unloaded. Pinned ones do not count.
[[nodiscard]] bool has_retired();

/// The retired libraries that have no loose objects, less those that an earlier caller still holds.
/// Dropping a pointer unloads its library. Let every loop take a turn first, since one may still
/// be returning from the library's code.
[[nodiscard]] std::vector<std::shared_ptr<void>> idle_retired();

[[nodiscard]] std::vector<plugin_info> describe_retired();

void retire(std::unique_ptr<library> code, plugin_info info);

} // namespace culvert::plugin
