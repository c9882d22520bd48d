// Looks after the kernel's send queue of a socket that has a limit on unsent bytes, while writes to
// it block.
//
// On a slow link it lowers the limit, since all that is unsent is ahead of the next keystroke. On a
// long one it says when to write: the kernel keeps silent until a third of the send buffer is free,
// so with little unsent that third would never be used.
#pragma once

#include "io/timer.hpp"

#include <memory>

namespace culvert::io {

class send_queue : pinned {
public:
    /// Null if `connection` has no such limit. `on_room` may destroy the result.
    [[nodiscard]] static std::unique_ptr<send_queue> of(int connection, callback<> on_room);

    send_queue(int connection, std::uint32_t most_unsent, callback<> on_room) noexcept
        : connection_(connection), most_unsent_(most_unsent), on_room_(on_room) {}

    /// Says whether the latest write has blocked.
    void on_write(bool blocked);

private:
    void look();

    int connection_;
    std::uint32_t most_unsent_;
    callback<> on_room_;
    bool blocked_ = false;
    timer next_look_{bind<&send_queue::look>(this)};
};

} // namespace culvert::io
