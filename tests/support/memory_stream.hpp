// A connected pair of streams in memory, as awkward as a test asks for.
//
// They promise no more than abi/stream.h does: a callback comes only for a call that answered
// CULVERT_AGAIN, or for a cut, so code that relies on a stray one hangs here.
#pragma once

#include <culvert/stream.hpp>

#include <vector>

namespace culvert::test {

struct stream_shape {
    std::size_t capacity = 64 << 10; ///< Unread bytes that each direction holds.

    /// The most that successive reads of the near end get, each in its own turn of the loop. The
    /// list repeats; if it is empty, reads get all there is.
    std::vector<std::size_t> splits;

    bool lends_bytes = false;
    bool lends_room = false;
};

struct stream_pair {
    stream near; ///< For the code under test.
    stream far;  ///< For the test. Resetting it cuts the near end.
};

/// Each end gives 192.0.2.1:1000 as its peer, and 192.0.2.2:2000 as its own address.
[[nodiscard]] stream_pair memory_pair(const stream_shape& shape = {});

/// A shape whose input arrives in two pieces, the first of `offset` bytes.
[[nodiscard]] stream_shape split_at(std::size_t offset);

/// How many ends have not been freed.
[[nodiscard]] std::size_t open_memory_streams() noexcept;

inline constexpr std::string_view memory_stream_cut = "cut in memory";

} // namespace culvert::test
