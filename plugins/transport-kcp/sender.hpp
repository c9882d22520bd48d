// The sending half of a connection: it cuts what is written into segments, and sends them again
// until they are acked.
//
// A segment is lost once a later one has arrived and it is a little late itself. When all acks
// stay away, one segment is sent again, and its ack shows what became of the rest.
#pragma once

#include "byte_pages.hpp"
#include "congestion.hpp"

namespace kcp {

class sender {
public:
    struct piece {
        std::int64_t number;
        std::size_t size;
    };

    explicit sender(std::int64_t first_number) noexcept
        : oldest_(first_number), peer_edge_(first_number + first_window) {}

    /// Takes only a little more than can leave soon, as all that follows waits behind it.
    [[nodiscard]] std::size_t write(std::string_view data);
    [[nodiscard]] bool wants_more() const noexcept { return unsent() <= backlog_limit() / 2; }

    /// Sends an empty segment behind all that was written.
    void end() noexcept;

    [[nodiscard]] bool is_drained() const noexcept { return segments_.empty() && !has_new(); }
    [[nodiscard]] std::int64_t oldest() const noexcept { return oldest_; }

    /// For each segment from the peer.
    void on_segment(const segment& arrived, instant now);

    /// Draws the conclusions from the acks so far, and from the time.
    void review(instant now);

    /// What may leave now. `send` copies it out, and counts it as sent.
    [[nodiscard]] std::optional<piece> next(instant now);
    void send(const piece& chosen, char* to, instant now);

    /// When `review` or `next` will have news without an ack.
    [[nodiscard]] instant deadline() const noexcept;

    /// Whether parity would save more time than it costs: on a long, lossy link with room.
    [[nodiscard]] bool wants_parity(instant now) const noexcept;

    [[nodiscard]] congestion& flow() noexcept { return flow_; }

private:
    enum class fate : std::uint8_t { in_flight, lost, acked };

    struct record {
        std::uint64_t offset;
        std::size_t size;
        departure left;
        std::uint64_t serial = 0; ///< Of its last sending.
        fate state = fate::lost;
        bool repeated = false;
    };

    struct sending {
        std::int64_t number;
        std::uint64_t serial;
    };

    enum class ending : std::uint8_t { open, wanted, sent };

    [[nodiscard]] std::size_t unsent() const noexcept { return bytes_.end() - next_offset_; }
    [[nodiscard]] bool has_new() const noexcept { return unsent() > 0 || end_ == ending::wanted; }
    [[nodiscard]] std::int64_t next_number() const noexcept {
        return oldest_ + std::ssize(segments_);
    }
    [[nodiscard]] bool may_send_new() const noexcept;
    [[nodiscard]] std::size_t backlog_limit() const noexcept;
    [[nodiscard]] instant timeout() const noexcept;

    /// Null unless it is sent and not acked.
    [[nodiscard]] record* find(std::int64_t number) noexcept;
    void on_ack(const segment& ack, instant now);
    void mark_acked(std::int64_t number, bool is_echoed, instant now);
    void mark_lost(record& missing);
    void find_losses(instant now);

    congestion flow_;
    byte_pages bytes_;
    std::uint64_t next_offset_ = 0;
    bool writer_waits_ = false;
    ending end_ = ending::open;

    std::deque<record> segments_; ///< From `oldest_` on.
    std::int64_t oldest_;
    std::int64_t peer_edge_;       ///< The first number that the peer has no room for.
    std::deque<sending> sendings_; ///< In the order in which they left.
    std::deque<std::int64_t> lost_;
    std::uint64_t serial_ = 0;

    std::uint64_t acked_serial_ = 0; ///< The last sending that is known to have arrived,
    duration acked_trip_{};          ///< the time that it took,
    std::optional<departure> news_;  ///< and its departure, until `review`.
    instant next_loss_ = never;

    instant waiting_since_;
    int timeouts_ = 0;
    bool overdue_ = false; ///< One segment may leave, whatever the window says.

    double loss_share_ = 0;
    instant lossy_until_;
};

} // namespace kcp
