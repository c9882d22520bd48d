// inotify follows inodes, and a path can come to mean another inode at any of its steps. So every
// folder on the way is watched for the one name that matters in it, and the way is traced anew
// whenever such a name comes or goes. Events only say where to look: digests say what has changed.

#include "admin/watcher.hpp"

#include "admin/file_state.hpp"
#include "io/log.hpp"
#include "io/loop.hpp"
#include "plugin/printable.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <set>

namespace culvert::admin {
namespace {

constexpr std::chrono::milliseconds quiet_time(200);
constexpr std::chrono::seconds open_writer_patience(10);

constexpr std::uint32_t name_events = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB;
constexpr std::uint32_t content_events = name_events | IN_MODIFY | IN_CLOSE_WRITE;

/// A watch, and a name in its folder. The empty name is the watched inode itself.
using watched_name = std::pair<int, std::string>;

struct watched_path {
    /// Each name that leads to it, with that name's own path.
    std::map<watched_name, std::filesystem::path> names;
    int own_watch = -1;
    std::optional<std::size_t> reported; ///< The digest that the owner is known to have seen.
    bool stirred = false;
};

/// A file that `open` has made will also be closed. A new link or folder will not.
bool was_made_by_open(const std::filesystem::path& path) {
    struct stat found{};
    return ::lstat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) && found.st_nlink == 1;
}

} // namespace

class watcher::lookout : pinned {
public:
    explicit lookout(std::function<void()> on_change) : on_change_(std::move(on_change)) {}
    ~lookout() { turn_off(); }

    void watch(std::vector<std::string> paths) {
        const auto now = stamp_now();
        if (paths.empty()) {
            turn_off();
        } else {
            turn_on();
            const on_exit tidy([this] { drop_unused_watches(); });
            replace_paths(std::move(paths));
        }
        seen_until_ = now;
    }

private:
    void turn_on() {
        if (inotify_) {
            return;
        }
        io::descriptor made(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
        if (!made ||
            !io::loop::current().sockets().add(made.get(), bind<&lookout::on_events>(this))) {
            throw failure("watch: " + io::error_text());
        }
        inotify_ = std::move(made);
    }

    void turn_off() {
        if (inotify_) {
            io::loop::current().sockets().forget(inotify_.get());
        }
        inotify_ = {};
        paths_.clear();
        watches_.clear();
        being_written_.clear();
        settle_.cancel();
    }

    void replace_paths(std::vector<std::string> paths) {
        std::map<std::string, watched_path> fresh;
        for (auto& path : paths) {
            const auto known = paths_.find(path);
            auto watched = known != paths_.end() ? known->second : watched_path();
            follow(path, watched);
            if (known == paths_.end()) {
                const auto state = state_of(path);
                watched.stirred = state.touched >= seen_until_;
                watched.reported = watched.stirred ? std::nullopt : std::optional(state.digest);
            }
            fresh.emplace(std::move(path), std::move(watched));
        }
        paths_ = std::move(fresh);
        wait_for_quiet();
    }

    void follow(const std::string& path, watched_path& watched) {
        watched.names.clear();
        const auto on_step = [&](const auto& folder, const std::string& name, bool last) {
            const int number = add_watch(folder, last ? content_events : name_events);
            watched.names.emplace(watched_name(number, name), folder / name);
        };
        trace(path, on_step);
        // Also the inode itself: it may be mounted here, or lie in a folder that we cannot read.
        watched.own_watch = add_watch(path, content_events);
        watched.names.emplace(watched_name(watched.own_watch, ""), path);
        for (const auto& member : plugins_in(path)) {
            trace(member, on_step);
        }
    }

    /// Negative for what is missing or forbidden: the folder above tells when that changes.
    int add_watch(const std::filesystem::path& path, std::uint32_t events) {
        const int number = ::inotify_add_watch(inotify_.get(), path.c_str(), events | IN_MASK_ADD);
        if (number >= 0) {
            watches_.insert(number);
        } else if (errno == ENOSPC || errno == ENOMEM) {
            throw failure(fmt::format("watch {}: out of watches; raise fs.inotify.max_user_watches",
                                      plugin::printable_path(path.native())));
        }
        return number;
    }

    void drop_unused_watches() {
        auto unused = watches_;
        for (const auto& [path, watched] : paths_) {
            for (const auto& [name, where] : watched.names) {
                unused.erase(name.first);
            }
        }
        for (const int number : unused) {
            ::inotify_rm_watch(inotify_.get(), number);
            watches_.erase(number);
        }
    }

    void on_events(std::uint32_t /*events*/) {
        std::uint32_t happened = 0;
        std::array<char, 4096> block{};
        for (ssize_t size = 0; (size = ::read(inotify_.get(), block.data(), block.size())) > 0;) {
            std::string_view left(block.data(), static_cast<std::size_t>(size));
            while (!left.empty()) {
                inotify_event event{};
                std::memcpy(&event, left.data(), sizeof event);
                const auto padded = left.substr(sizeof event, event.len);
                const watched_name name(event.wd, padded.substr(0, padded.find('\0')));
                happened |= stir(name, event.mask) ? event.mask : 0;
                left.remove_prefix(sizeof event + event.len);
            }
        }
        if ((happened & ~static_cast<std::uint32_t>(IN_MODIFY)) != 0) {
            follow_again();
        }
        if (happened != 0) {
            wait_for_quiet();
        }
    }

    /// Marks the paths that an event may have changed. False if there are none.
    bool stir(const watched_name& name, std::uint32_t mask) {
        bool any = false;
        for (auto& [path, watched] : paths_) {
            if (const auto step = watched.names.find(name); step != watched.names.end()) {
                track_writer(name, step->second, mask);
            } else if (name.first == watched.own_watch && is_plugin_name(name.second)) {
                track_writer(name, std::filesystem::path(path) / name.second, mask);
            } else if ((mask & IN_Q_OVERFLOW) == 0) {
                continue;
            }
            any = watched.stirred = true;
        }
        return any;
    }

    void track_writer(const watched_name& name, const std::filesystem::path& where,
                      std::uint32_t mask) {
        if ((mask & IN_MODIFY) != 0 || ((mask & IN_CREATE) != 0 && was_made_by_open(where))) {
            being_written_.insert(name);
        } else if ((mask & IN_ATTRIB) == 0) {
            being_written_.erase(name);
        }
    }

    void follow_again() {
        try {
            for (auto& [path, watched] : paths_) {
                if (watched.stirred) {
                    follow(path, watched);
                }
            }
        } catch (const failure& cause) {
            log::warn("{}", cause.what());
        }
        drop_unused_watches();
        // Nobody will tell us when a file whose watch has gone is closed.
        std::erase_if(being_written_, [&](auto& name) { return !watches_.contains(name.first); });
    }

    void wait_for_quiet() {
        if (std::ranges::any_of(paths_, [](const auto& each) { return each.second.stirred; })) {
            settle_.start(being_written_.empty() ? quiet_time : open_writer_patience);
        }
    }

    void on_quiet() {
        being_written_.clear();
        bool changed = false;
        for (auto& [path, watched] : paths_) {
            if (std::exchange(watched.stirred, false)) {
                const auto digest = state_of(path).digest;
                changed = std::exchange(watched.reported, digest) != digest || changed;
            }
        }
        if (changed) {
            seen_until_ = stamp_now();
            on_change_();
        }
    }

    std::function<void()> on_change_;
    io::descriptor inotify_;
    std::map<std::string, watched_path> paths_;
    std::set<int> watches_;
    std::set<watched_name> being_written_;
    file_stamp seen_until_ = stamp_now(); ///< The owner has read, or will read, what is older.
    io::timer settle_{bind<&lookout::on_quiet>(this)};
};

watcher::watcher(std::function<void()> on_change)
    : lookout_(std::make_unique<lookout>(std::move(on_change))) {}

watcher::~watcher() = default;

void watcher::watch(std::vector<std::string> paths) {
    lookout_->watch(std::move(paths));
}

} // namespace culvert::admin
