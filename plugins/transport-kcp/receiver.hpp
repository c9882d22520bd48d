// The receiving half of a connection: it puts segments in order, and says what to ack.
//
// The window starts small, and grows to four times what arrives in a round trip: a segment that is
// lost twice then holds up the reader, and not the sender.
#pragma once

#include "byte_pages.hpp"
#include "round_trips.hpp"

#include <map>
#include <span>
#include <vector>

namespace kcp {

class receiver {
public:
    struct ack {
        std::uint32_t number;
        std::uint32_t stamp;
        std::uint8_t run = 0; ///< How many segments just before it have arrived too.
    };

    explicit receiver(std::int64_t first_number) noexcept
        : awaited_(first_number), told_edge_(first_number + first_window) {}

    /// For a peer that understands runs, one ack stands for many.
    void merge_acks() noexcept { merges_ = true; }

    void on_data(const segment& arrived, duration trip, instant now);

    /// The bytes that are in order and unread.
    [[nodiscard]] byte_pages& bytes() noexcept { return bytes_; }

    /// Nothing will follow `bytes`.
    [[nodiscard]] bool has_ended() const noexcept { return ended_; }

    [[nodiscard]] std::uint32_t awaited() const noexcept {
        return static_cast<std::uint32_t>(awaited_);
    }
    [[nodiscard]] std::uint16_t window() const noexcept;

    /// Reading has made so much room that the peer should hear of it.
    [[nodiscard]] bool has_window_news() const noexcept;
    void on_window_told() noexcept { told_edge_ = awaited_ + window(); }

    /// Until then, the acks wait for data to travel with.
    [[nodiscard]] instant ack_deadline() const noexcept { return ack_deadline_; }
    [[nodiscard]] std::span<const ack> acks() const noexcept { return acks_; }
    void on_acks_sent() noexcept;

private:
    /// A segment that came before its turn. All connections share one bound on their memory.
    class early_segment : culvert::pinned {
    public:
        explicit early_segment(std::string_view payload);
        ~early_segment();

        [[nodiscard]] static bool has_room() noexcept;
        [[nodiscard]] std::string_view payload() const noexcept { return payload_; }

    private:
        std::string payload_;
    };

    void deliver(std::string_view payload);
    void grow_window(std::int64_t delivered, duration trip, instant now) noexcept;
    void add_ack(const ack& latest, bool replaces);

    byte_pages bytes_;
    std::map<std::int64_t, early_segment> early_;
    std::int64_t awaited_;
    bool ended_ = false;

    std::int64_t limit_ = std::int64_t{2} * first_window;
    std::int64_t told_edge_;
    instant trip_ends_;
    std::int64_t delivered_in_trip_ = 0;

    std::vector<ack> acks_;
    instant ack_deadline_ = never;
    std::size_t unacked_bytes_ = 0;
    bool merges_ = false;
    std::optional<ack> last_early_;
};

} // namespace kcp
