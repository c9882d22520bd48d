#include "admin/file_state.hpp"

#include <boost/container_hash/hash.hpp>

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <tuple>

namespace culvert::admin {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40; // The kernel's bound.

file_stamp stamp_of(const timespec& time) noexcept {
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

void add_to(file_state& state, const fs::path& path) {
    struct stat found{};
    if (::stat(path.c_str(), &found) != 0) {
        return;
    }
    boost::hash_combine(state.digest, path.native());
    boost::hash_combine(state.digest, std::array{found.st_mode, found.st_uid, found.st_gid});
    if (!S_ISREG(found.st_mode)) {
        return;
    }
    state.touched = std::max(state.touched, stamp_of(found.st_ctim));
    std::ifstream in(path, std::ios::binary);
    std::array<char, 16 << 10> block{};
    while (in.read(block.data(), block.size()).gcount() > 0) {
        const std::string_view bytes(block.data(), static_cast<std::size_t>(in.gcount()));
        boost::hash_combine(state.digest, std::hash<std::string_view>()(bytes));
    }
}

} // namespace

bool is_plugin_name(std::string_view name) {
    return name.ends_with(".so") && !name.starts_with('.');
}

std::vector<fs::path> plugins_in(const fs::path& folder) {
    std::vector<fs::path> found;
    std::error_code unreadable;
    for (fs::directory_iterator entry(folder, unreadable); entry != fs::directory_iterator();
         entry.increment(unreadable)) {
        if (is_plugin_name(entry->path().filename().native())) {
            found.push_back(entry->path());
        }
    }
    std::ranges::sort(found);
    return found;
}

file_stamp stamp_now() noexcept {
    timespec now{};
    std::ignore = ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return stamp_of(now);
}

file_state state_of(const fs::path& path) {
    file_state state;
    add_to(state, path);
    for (const auto& member : plugins_in(path)) {
        add_to(state, member);
    }
    return state;
}

void trace(const fs::path& path, const step_handler& on_step) {
    fs::path here = ".";
    std::deque<fs::path> left(path.begin(), path.end());
    for (int links = 0; !left.empty() && links <= most_links;) {
        const auto name = std::move(left.front());
        left.pop_front();
        if (!name.is_absolute()) {
            on_step(here, name, left.empty());
        }
        std::error_code not_a_link;
        const auto target = fs::read_symlink(here / name, not_a_link);
        if (not_a_link) {
            here /= name;
        } else {
            left.insert(left.begin(), target.begin(), target.end());
            ++links;
        }
    }
}

} // namespace culvert::admin
