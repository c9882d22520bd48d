#include "io/shutdown.hpp"

#include "io/loop.hpp"

#include <mutex>

namespace culvert::io {
namespace {

struct shutdown_watchers {
    std::mutex lock;
    bool has_begun = false;
    std::map<loop*, std::list<timer>> by_loop;
};

shutdown_watchers& the_watchers() {
    static shutdown_watchers instance;
    return instance;
}

class shutdown_watch : pinned {
public:
    explicit shutdown_watch(callback<> on_shutdown) {
        auto& all = the_watchers();
        const std::scoped_lock guard(all.lock);
        neighbours_ = &all.by_loop[&loop::current()];
        place_ = neighbours_->emplace(neighbours_->end(), on_shutdown);
        if (all.has_begun) {
            place_->defer();
        }
    }

    ~shutdown_watch() {
        const std::scoped_lock guard(the_watchers().lock);
        neighbours_->erase(place_);
    }

private:
    std::list<timer>* neighbours_ = nullptr;
    std::list<timer>::iterator place_;
};

} // namespace

handle watch_shutdown(callback<> on_shutdown) {
    return box<shutdown_watch>(on_shutdown);
}

void announce_shutdown() {
    auto& all = the_watchers();
    const std::scoped_lock guard(all.lock);
    for (auto& [there, watches] : all.by_loop) {
        if (!all.has_begun && !watches.empty()) {
            there->post([&here = watches] { std::ranges::for_each(here, &timer::defer); });
        }
    }
    all.has_begun = true;
}

} // namespace culvert::io
