// One QUIC connection, as a carrier.
//
// In: ngtcp2 takes a batch of packets, and its callbacks only fill queues and note news. Owners
// are told afterwards, so none of their calls reaches ngtcp2 from inside ngtcp2. Only datagrams go
// to their owners at once.
// Out: channels with something to send stand in line, and are served at the end of the loop's turn
// in paced bursts, each of which is one system call.
//
// The connection frees itself, and only on its way back to the loop: once its owner has let go and
// it has failed, or its last channel is gone.
//
// connection.cpp has its life and the receiving, engine.cpp the set-up of ngtcp2 and its callbacks,
// and sending.cpp the rest.
#pragma once

#include "channel.hpp"
#include "datagram_queue.hpp"
#include "endpoint.hpp"
#include "loss_gauge.hpp"
#include "outlet.hpp"
#include "pacer.hpp"
#include "repair.hpp"

#include <deque>
#include <optional>
#include <unordered_map>

namespace culvert::quic {

/// What a server knows of a client's first packet.
struct introduction {
    ngtcp2_cid client_id{};
    ngtcp2_cid server_id{}; ///< As the client chose it, or our Retry did.
    std::uint32_t version = 0;
    std::string token;                      ///< From our Retry, if there was one.
    std::optional<ngtcp2_cid> before_retry; ///< The `server_id` that we answered with it.

    explicit introduction(const ngtcp2_pkt_hd& header)
        : client_id(header.scid), server_id(header.dcid), version(header.version) {}
};

class connection final : public stream_base<connection> {
public:
    /// `ends` has the two addresses. A client has no `first`. Throws `failure`.
    connection(std::shared_ptr<const endpoint> shared, std::unique_ptr<outlet> way,
               const datagram& ends, const introduction* first);

    // For the owner.
    status handshake() const noexcept;
    status open(std::chrono::milliseconds timeout, stream& opened);
    status accept(stream& accepted);
    void close(culvert_ending ending);
    std::size_t fact(culvert_fact which, std::span<char> into) const;

    // For the outlet.
    void on_datagrams(std::span<const datagram> batch);
    void on_socket_events(std::uint32_t events);

    // For channels.
    struct totals {
        std::size_t unsent = 0;
        std::size_t held = 0;
    };
    [[nodiscard]] totals& output_totals() noexcept { return output_totals_; }
    [[nodiscard]] std::uint64_t credit_of(const channel& writer) const noexcept;
    void put_in_line(channel& writer);
    void give_credit(channel& reader, std::size_t read);
    void give_bare_credit(const channel& reader, std::uint64_t credit);
    void note(channel& about, std::uint32_t news);
    void reset(channel& victim);
    void disown(channel& closed, std::size_t unread);
    [[nodiscard]] bool has_datagrams() const noexcept;
    [[nodiscard]] bool send_datagram(const channel& beside, std::string_view payload);

private:
    struct callbacks;
    struct deadline {
        ngtcp2_tstamp due;
        std::int64_t id;
    };

    /// The place of all datagrams in the line.
    static constexpr std::int64_t datagrams_id = -1;

    void start_engine(const introduction* first);
    void on_established();
    void on_stream_closed(channel& closed, bool cut);

    void give_shared_credit(std::size_t arrived);
    void receive(const datagram& packet);
    void read_packet(std::string_view packet, path& from);
    void tell_owners();
    void on_end_of_turn();
    void on_alarm();
    void enforce_deadlines();
    [[nodiscard]] ngtcp2_duration longest_silence() const noexcept;
    void settle();

    void transmit();
    void follow_peer();
    [[nodiscard]] bool send_burst();
    [[nodiscard]] bool wants_parity(std::size_t packet_size) const noexcept;
    void add_to_group(std::span<char> packet);
    void finish_group();
    [[nodiscard]] ngtcp2_ssize write_packet(std::span<std::uint8_t> room, path& to);
    [[nodiscard]] ngtcp2_ssize write_from(channel& writer, std::span<std::uint8_t> room, path& to);
    [[nodiscard]] ngtcp2_ssize write_datagram(std::span<std::uint8_t> room, path& to);
    [[nodiscard]] std::size_t largest_datagram_payload() const noexcept;
    void shed_datagrams(clock::time_point now);
    void end_turn(bool has_more);
    void wake_at(ngtcp2_tstamp due);

    void check(int result);
    void fail_as_the_peer_says();
    void fail(std::string_view reason, const ngtcp2_ccerr* farewell);
    void hang_up(std::string_view reason);
    [[nodiscard]] bool failed() const noexcept { return !failure_.empty(); }
    [[nodiscard]] bool is_abandoned() const noexcept { return !owned_ && owned_channels_ == 0; }
    [[nodiscard]] channel* find(std::int64_t id) const noexcept;
    [[nodiscard]] channel* add_channel(std::int64_t id);
    [[nodiscard]] ngtcp2_conn* engine() const noexcept { return engine_.get(); }

    std::shared_ptr<const endpoint> shared_;
    std::unique_ptr<outlet> outlet_;
    datagram ends_; ///< The addresses that the outlet joins.
    tls_session tls_;
    openssl::owned<ngtcp2_conn, ngtcp2_conn_del> engine_;
    pacer pacer_;

    std::unordered_map<std::int64_t, channel*> channels_;
    std::size_t owned_channels_ = 0;
    std::deque<stream> unaccepted_;
    std::uint64_t credit_withheld_ = 0;
    std::vector<std::int64_t> with_news_;
    std::uint32_t news_ = 0;
    std::deque<deadline> unanswered_; ///< Streams opened since the peer was last heard.
    std::deque<deadline> lingering_;  ///< Streams that only the peer has yet to end.

    std::deque<std::int64_t> line_;
    std::size_t sent_in_turn_ = 0; ///< By the first in line.
    totals output_totals_;
    datagram_queue datagrams_;
    bool datagrams_in_line_ = false;
    std::uint64_t budget_ = growth_budget;
    clock::duration round_trip_{};

    std::size_t fresh_in_packet_ = 0; ///< Bytes that leave for the first time.
    loss_gauge losses_;
    parity_maker parity_;
    ngtcp2_tstamp group_due_ = UINT64_MAX;
    repairer repairer_;

    std::string failure_;
    bool owned_ = true;
    bool established_ = false;
    bool peer_is_culvert_ = false;
    bool told_of_parity_ = false;
    bool refused_ = false;
    bool just_received_ = false;
    bool piece_is_ready_ = false; ///< A reader should not wait for the end of the batch.
    std::uint64_t bytes_received_ = 0;
    ngtcp2_tstamp heard_at_ = pacer_.now();
    ngtcp2_tstamp alarm_at_ = UINT64_MAX;
    ngtcp2_duration idle_timeout_;

    timer end_of_turn_{bind<&connection::on_end_of_turn>(this)};
    timer alarm_{bind<&connection::on_alarm>(this)};
};

} // namespace culvert::quic
