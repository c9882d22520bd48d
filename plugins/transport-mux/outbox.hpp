// The frames that leave in the next write to the shared connection.
//
// Streams fill it up to a batch. Beyond that there is an express lane, where a stream that has
// been quiet may put a little, so a keystroke does not queue behind downloads. The batch shrinks
// while the link is slow, because it too is ahead of that keystroke.
#pragma once

#include "frame.hpp"

#include <culvert/buffer.hpp>
#include <culvert/stream.hpp>

namespace culvert::mux {

class outbox {
public:
    static constexpr std::size_t express_share = 2 << 10;

    [[nodiscard]] bool empty() const noexcept { return bytes_.empty(); }

    /// Frames without data always fit, so a peer that asks and never reads could pile them up.
    [[nodiscard]] bool overflowing() const noexcept { return bytes_.size() > (8U << 20U); }

    /// The payload that one more frame may have in the batch, or in the express lane.
    [[nodiscard]] std::size_t batch_room() const noexcept;
    [[nodiscard]] std::size_t express_room() const noexcept;

    void add(const frame& header);

    /// Room for a payload, and then the header that goes in front of what was filled.
    [[nodiscard]] std::span<char> reserve(std::size_t payload);
    void commit(const frame& header) noexcept;

    /// 1 once everything is written.
    status flush(stream& to) noexcept;

private:
    static constexpr std::size_t smallest_batch = 16 << 10;
    static constexpr std::size_t largest_batch = 240 << 10;
    static constexpr std::size_t express_lane = 12 << 10;

    buffer bytes_;
    char* reserved_ = nullptr;
    std::size_t batch_ = 4 * smallest_batch;
    std::optional<clock::time_point> blocked_since_;
};

} // namespace culvert::mux
