// What is behind a watched path, and which names in which folders lead there.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>

namespace culvert::admin {

/// Of a folder, only its plugins count. A log beside them would turn each reload into the next.
[[nodiscard]] bool is_plugin_name(std::string_view name);

/// In the order of their names. Empty unless `folder` is one.
[[nodiscard]] std::vector<std::filesystem::path> plugins_in(const std::filesystem::path& folder);

/// A moment by the clock that the kernel stamps files with.
using file_stamp = std::chrono::nanoseconds;

[[nodiscard]] file_stamp stamp_now() noexcept;

struct file_state {
    std::size_t digest = 0; ///< Of contents, modes and owners: all that decides whether it loads.
    file_stamp touched{};
};

[[nodiscard]] file_state state_of(const std::filesystem::path& path);

using step_handler =
    std::function<void(const std::filesystem::path& folder, const std::string& name, bool last)>;

/// Resolves `path` as the kernel does, through every symbolic link, and announces each name before
/// it looks that name up.
void trace(const std::filesystem::path& path, const step_handler& on_step);

} // namespace culvert::admin
