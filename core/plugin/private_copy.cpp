#include "plugin/private_copy.hpp"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

namespace culvert::plugin {
namespace {

constexpr const char* unreadable = "cannot be read";
constexpr const char* uncopyable = "cannot be copied into memory";
constexpr off_t file_limit_mib = 512;

using file_block = std::array<char, std::size_t{16} * 1024>;

struct stat status_of(const descriptor& file) {
    struct stat status{};
    if (fstat(file.get(), &status) != 0) {
        fail_with(unreadable);
    }
    return status;
}

/// Whoever owns the program could replace it, so trusting that user with plugins risks nothing.
bool is_trusted(uid_t owner) {
    struct stat program{};
    return owner == 0 || owner == geteuid() ||
           (stat("/proc/self/exe", &program) == 0 && owner == program.st_uid);
}

void check_file(const struct stat& file) {
    if (!S_ISREG(file.st_mode)) {
        throw failure("not a regular file");
    }
    if ((file.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        throw failure("other users may write this file; run chmod go-w on it");
    }
    if (!is_trusted(file.st_uid)) {
        throw failure("another user owns this file and may write it; run chown on it");
    }
    if (file.st_size > file_limit_mib * 1024 * 1024) {
        throw failure(fmt::format("larger than the limit of {} MiB", file_limit_mib));
    }
}

/// Empty at the end of the file.
std::string_view read_at(const descriptor& file, off_t offset, file_block& block) {
    const ssize_t count = pread(file.get(), block.data(), block.size(), offset);
    if (count < 0) {
        fail_with(unreadable);
    }
    return {block.data(), static_cast<std::size_t>(count)};
}

/// Named like the file, so that /proc/PID/maps and profilers still tell plugins apart.
int make_memory_for(const std::string& path) {
    constexpr std::size_t longest_name = 249;
    const std::string name = std::filesystem::path(path).filename().native();
    return memfd_create(name.substr(0, longest_name).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

} // namespace

private_copy::private_copy(const std::string& path)
    : memory_(opened(make_memory_for(path), uncopyable)) {
    // Opening a named pipe would otherwise wait for a writer.
    const auto file = opened(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), unreadable);
    const struct stat status = status_of(file);
    check_file(status);

    file_block block;
    for (off_t copied = 0; copied < status.st_size;) {
        const std::string_view bytes = read_at(file, copied, block);
        if (bytes.empty()) {
            throw failure("the file was truncated while it was read");
        }
        const ssize_t written = write(number(), bytes.data(), bytes.size());
        if (written < 0) {
            fail_with(uncopyable);
        }
        copied += written;
    }
    if (fcntl(number(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0) {
        fail_with(uncopyable);
    }
}

private_copy::private_copy(int inherited) : memory_(inherited) {}

std::string private_copy::path() const {
    return fmt::format("{}{}", path_prefix, number());
}

bool private_copy::has_same_bytes(const private_copy& other) const {
    const off_t size = status_of(memory_).st_size;
    if (size != status_of(other.memory_).st_size) {
        return false;
    }
    file_block mine;
    file_block theirs;
    for (off_t offset = 0; offset < size; offset += std::ssize(mine)) {
        if (read_at(memory_, offset, mine) != read_at(other.memory_, offset, theirs)) {
            return false;
        }
    }
    return true;
}

} // namespace culvert::plugin
