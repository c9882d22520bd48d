// Something that happens once, and that objects on any loop may wait for.
#pragma once

#include "io/timer.hpp"

#include <list>
#include <memory>
#include <mutex>

namespace culvert::io {

class loop;

/// Any thread may use it. It must be owned by a shared_ptr.
class announcement : pinned, public std::enable_shared_from_this<announcement> {
public:
    /// `on_made` comes once, from the calling loop, also if the announcement is already made.
    [[nodiscard]] handle watch(callback<> on_made);

    void make();

private:
    std::mutex lock_;
    bool made_ = false;
    std::map<loop*, std::list<timer>> by_loop_; ///< Only its own loop changes a list.
};

} // namespace culvert::io
