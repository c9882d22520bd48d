// What the console sees of the part that this process plays: a backend, or a crowd of users.
#pragma once

#include <cstdint>

namespace culvert::load {

class role {
public:
    virtual ~role() = default;

    /// The work done so far: bytes for a transfer, completed exchanges for echoes.
    virtual std::uint64_t work() const = 0;

    /// Starts no more work, and announces "finished" once all that was started is complete.
    virtual void finish() = 0;
};

} // namespace culvert::load
