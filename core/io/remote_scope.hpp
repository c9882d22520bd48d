// Tasks that run on other loops and still have an owner here.
#pragma once

#include "io/loop.hpp"

#include <map>

namespace culvert::io {

/// Destroying it cancels its tasks, each on its own loop.
class remote_scope : pinned {
public:
    remote_scope() = default;
    ~remote_scope() {
        for (auto& [there, tasks] : scopes_) {
            there->post([ending = std::move(tasks)] { ending->cancel(); });
        }
    }

    /// `work` must own its arguments: it may outlive this scope by a moment.
    void spawn(loop& there, task<> work) {
        auto& tasks = scopes_[&there];
        if (!tasks) {
            tasks = std::make_unique<scope>();
        }
        there.post(
            [&home = *tasks, work = std::move(work)]() mutable { home.spawn(std::move(work)); });
    }

private:
    std::map<loop*, std::unique_ptr<scope>> scopes_;
};

} // namespace culvert::io
