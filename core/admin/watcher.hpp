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
    /// A path that stays keeps its unreported changes. Throws `failure`, and has then changed
    /// nothing.
    void watch(std::vector<std::string> paths);

private:
    class lookout;

    std::function<void()> on_change_;
    std::unique_ptr<lookout> lookout_;
};

} // namespace culvert::admin
