// The pipe between threads: a pair of streams, each on its own loop, with a bounded queue each way.
#pragma once

#include "io/loop.hpp"

#include <culvert/stream.hpp>

namespace culvert::io {

/// The most that one direction queues. Its reader may hold as much again.
inline constexpr std::size_t pipe_limit = 256 << 10;

struct pipe_ends {
    stream near; ///< For the current loop.
    stream far;  ///< For the other loop. It may be dropped on any thread until it is first used.
};

/// The far end gives `peer` and `local` as its addresses.
[[nodiscard]] pipe_ends make_pipe(loop& other, const address& peer, const address& local);

} // namespace culvert::io
