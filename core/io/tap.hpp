// Streams that pass everything on as it is, and do one thing on the side.
#pragma once

#include "io/relay.hpp"

#include <set>

namespace culvert::io {

/// Counts a work connection that no relay counts.
[[nodiscard]] stream with_counters(stream tunnel, std::shared_ptr<traffic> counted);

/// Sends one byte ahead of all else, when it is first read, written or shut down. So the peer
/// learns whether anybody took the stream up before it was closed.
[[nodiscard]] stream with_sign_of_use(stream lower);

/// Cuts the streams that it still holds when it is destroyed. It stays on their loop.
class leash : pinned {
public:
    /// `reason` is a literal, which they then give for the cut.
    explicit leash(std::string_view reason) noexcept : reason_(reason) {}
    ~leash();

    [[nodiscard]] stream hold(stream lower);

private:
    class held;

    std::string_view reason_;
    std::set<held*> held_;
};

} // namespace culvert::io
