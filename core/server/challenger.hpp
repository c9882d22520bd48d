// Taking something that another session holds.
//
// A client that restarts finds its names and ports held by its own dead session, which the server
// has not missed yet. So a conflict makes the server probe the holder: one that answers keeps what
// it has, and one that stays silent is ended.
#pragma once

#include "io/task.hpp"
#include "server/claims.hpp"

namespace culvert::server {

class challenger {
public:
    explicit challenger(card_ptr own) noexcept : own_(std::move(own)) {}

    /// Calls `take` until it throws no `conflict`, or one whose holder has shown that it lives.
    io::task<> insist(std::function<void()> take);

private:
    card_ptr own_;

    /// When each holder last answered, so that a thousand conflicts with one cost one probe.
    std::map<std::uint64_t, io::clock::time_point> answered_;
};

} // namespace culvert::server
