#include "admin/config_file.hpp"

#include "io/await.hpp"
#include "plugin/printable.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace culvert::admin {
namespace {

void require_of(const std::string& path, bool succeeded, std::string_view complaint) {
    if (!succeeded) {
        const auto reason = io::error_text();
        throw failure(fmt::format("{}: {}: {}", plugin::printable_path(path), complaint, reason));
    }
}

/// Nothing if there is no such file. A pipe or a device can be neither read again nor replaced.
std::optional<struct stat> regular_file_at(const std::string& path) {
    struct stat found{};
    if (::stat(path.c_str(), &found) != 0) {
        require_of(path, errno == ENOENT, "cannot be examined");
        return std::nullopt;
    }
    if (!S_ISREG(found.st_mode)) {
        throw failure(plugin::printable_path(path) + ": not a regular file");
    }
    return found;
}

std::string read_now(const std::string& path) {
    std::ignore = regular_file_at(path);
    const io::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    require_of(path, static_cast<bool>(file), "cannot be read");
    std::string content;
    std::array<char, 8192> block{};
    while (const auto count = ::read(file.get(), block.data(), block.size())) {
        require_of(path, count > 0, "cannot be read");
        content.append(block.data(), static_cast<std::size_t>(count));
        if (content.size() > config_size_limit) {
            throw failure(plugin::printable_path(path) + ": too large for a config file");
        }
    }
    return content;
}

void replace_now(const std::string& path, std::string_view content) {
    const auto old = regular_file_at(path);
    // A rename asks only the folder, and would override a file that was made read-only.
    require_of(path, !old || ::access(path.c_str(), W_OK) == 0, "cannot be written");

    const auto target = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    std::string draft = target.parent_path() / ".culvert-XXXXXX";
    const io::descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
    require_of(path, static_cast<bool>(file), "cannot write in its folder");
    const on_exit discard([&] { ::unlink(draft.c_str()); });

    while (!content.empty()) {
        const auto count = ::write(file.get(), content.data(), content.size());
        require_of(path, count > 0, "cannot be written");
        content.remove_prefix(static_cast<std::size_t>(count));
    }
    if (old) {
        require_of(path, ::fchown(file.get(), old->st_uid, old->st_gid) == 0,
                   "cannot keep its owner");
        require_of(path, ::fchmod(file.get(), old->st_mode & ALLPERMS) == 0,
                   "cannot keep its mode");
    }
    require_of(path, ::fsync(file.get()) == 0, "cannot be written");
    require_of(path, ::rename(draft.c_str(), target.c_str()) == 0, "cannot be replaced");

    // The new text is in place whatever comes of this, and not every file system can do it.
    const io::descriptor folder(::open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    ::fsync(folder.get());
}

} // namespace

io::task<std::string> read_config_file(std::string path) {
    return io::blocking<std::string>([path = std::move(path)] { return read_now(path); });
}

io::task<> replace_config_file(std::string path, std::string content) {
    return io::blocking<void>(
        [path = std::move(path), content = std::move(content)] { replace_now(path, content); });
}

} // namespace culvert::admin
