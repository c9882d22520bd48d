// How many bytes may be on their way to the peer, so that they do not queue for long in the
// multiplexer, the kernel or the network. Pure logic, which is handed the time.
//
// Marks go out between the packets, and the peer answers each when it reads it. The window grows
// while receipts are prompt. When one is late, it becomes what got through in the time allowed.
#pragma once

#include <chrono>
#include <vector>

namespace culvert::udp {

class delay_window {
public:
    using clock = std::chrono::steady_clock;

    /// A packet that begins within this many bytes may be sent. There is no bound before the first
    /// mark, and so none toward frp, which has no receipts to send the rest on.
    [[nodiscard]] std::size_t room(clock::time_point now) const noexcept;

    /// True if a mark has to follow these bytes, as it does the first call's.
    [[nodiscard]] bool on_sent(std::size_t bytes, clock::time_point now);

    /// False if no mark was waiting for one.
    [[nodiscard]] bool on_receipt(clock::time_point now) noexcept;

private:
    static constexpr std::size_t smallest = 8 << 10;
    static constexpr std::size_t usual = 256 << 10; ///< Room for a burst on a path with no queue.

    struct mark {
        clock::time_point sent_at;
        std::size_t covers;    ///< The bytes since the mark before it.
        std::size_t in_flight; ///< All that were ahead of it.
        bool unhindered;       ///< Too few for a queue of our own making.
    };

    /// How long packets may queue.
    [[nodiscard]] clock::duration slack() const noexcept;

    std::size_t size_ = usual;
    std::size_t in_flight_ = 0;
    std::size_t unmarked_ = 0;
    std::vector<mark> marks_;
    clock::duration round_trip_ = std::chrono::milliseconds(500); ///< With no queue of ours.
    clock::time_point marked_at_;
    clock::time_point queued_at_; ///< When a receipt last showed a queue.
};

} // namespace culvert::udp
