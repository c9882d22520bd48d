// One yamux connection.
//
// In: a large read is cut into frames, and each payload is offered to its channel as it comes.
// Out: channels write into the outbox, which is flushed once at the end of the loop's turn. Those
// that find it full wait in line and get the following batches in order.
//
// The carrier frees itself, and only on its way back to the loop: once its owner has let go and
// it has failed, or its last channel is closed.
#pragma once

#include "channel.hpp"
#include "outbox.hpp"

#include <deque>
#include <unordered_map>
#include <vector>

namespace culvert::mux {

class carrier final : public stream_base<carrier> {
public:
    /// A `keepalive` that is not positive turns pings off.
    carrier(stream lower, culvert_side side, std::chrono::seconds keepalive);

    // For the owner.
    status open(std::chrono::milliseconds timeout, stream& opened);
    status accept(stream& accepted);
    void close(culvert_ending ending);
    std::size_t fact(culvert_fact which, std::span<char> into) const noexcept;

    // For channels.
    void send(const frame& header);

    /// Empty if `writer` has been put in line instead.
    [[nodiscard]] std::span<char> reserve_data(const channel& writer, std::size_t most,
                                               bool may_go_express);
    void commit_data(const frame& header);
    void renew_window_of(const channel& reader);

    /// `peer_may_send` gives the peer a while to end its side, before it gets a reset.
    void release(channel& closed, bool peer_may_send);

private:
    /// What the peer owes us on a stream by a deadline.
    enum class debt : std::uint8_t { acknowledgement, end };
    struct deadline {
        debt owed;
        clock::time_point due;
    };

    void on_lower_ready(std::uint32_t events);
    void on_end_of_turn();
    void on_tick();
    void on_keepalive();
    void settle();

    void receive();
    void parse(std::string_view bytes);
    void begin_frame();
    void deliver(std::string_view payload);
    void end_frame();
    void on_window_update(channel& target);
    void on_ping();
    void on_new_stream();
    void announce_new_streams();

    void transmit();
    void renew_windows();
    void reclaim_idle_windows(clock::time_point unused_since);
    void ping();
    void watch(std::uint32_t id, debt owed, clock::duration patience);
    void start_ticking();
    void cut(channel& victim, std::string_view reason);
    void fail(std::string_view reason);
    [[nodiscard]] channel* find(std::uint32_t id) const noexcept;
    [[nodiscard]] bool failed() const noexcept { return !failure_.empty(); }

    stream lower_;
    std::unordered_map<std::uint32_t, channel*> channels_;
    std::unordered_map<std::uint32_t, deadline> deadlines_;
    std::deque<stream> unaccepted_;
    std::uint32_t next_id_;
    std::string failure_;
    bool owned_ = true;
    bool peer_takes_streams_ = true;

    std::array<char, frame::size> header_{};
    std::size_t header_size_ = 0;
    frame incoming_;
    std::uint32_t payload_left_ = 0;
    std::uint64_t bytes_received_ = 0;
    bool more_to_receive_ = true;

    outbox outbox_;
    std::deque<std::uint32_t> line_;
    std::uint32_t served_ = 0; ///< The channel whose turn it is.
    std::vector<std::uint32_t> windows_to_renew_;
    std::uint32_t budget_ = growth_budget;
    clock::time_point reclaimed_at_;

    std::chrono::seconds keepalive_;
    std::uint64_t received_at_keepalive_ = 0;
    clock::time_point ping_due_;
    clock::time_point answer_due_ = clock::time_point::max();
    std::optional<clock::time_point> ping_sent_at_;
    std::optional<clock::duration> round_trip_;

    bool ticking_ = false;
    timer end_of_turn_{bind<&carrier::on_end_of_turn>(this)};
    timer tick_{bind<&carrier::on_tick>(this)};
    timer keepalive_timer_{bind<&carrier::on_keepalive>(this)};
};

} // namespace culvert::mux
