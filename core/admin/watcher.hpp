// Tells when files or folders have changed. Linux only.
#pragma once

#include <culvert/base.hpp>

#include <functional>
#include <vector>

namespace culvert::admin {

/// Lives on one loop.
class watcher : pinned {
public:
    /// `on_change` comes from the loop, once writing has settled. It may call `watch`.
    explicit watcher(std::function<void()> on_change);
    ~watcher();

    /// Replaces the files and folders that are watched, which need not exist; none turns it off.
    /// Of a folder, only the plugins count. No change is lost between calls: a path that stays
    /// keeps what is unreported, and a new one is reported if it was written since the last call
    /// or report. Throws `failure`, and has then changed nothing.
    void watch(std::vector<std::string> paths);

private:
    class lookout;

    std::unique_ptr<lookout> lookout_;
};

} // namespace culvert::admin
