// From a connection's line of writers to paced bursts of packets.

#include "connection.hpp"

#include <culvert/log.hpp>

namespace culvert::quic {
namespace {

/// What may leave before the loop's other work gets a turn.
constexpr int bursts_per_turn = 8;

/// What one stream sends before the next, unless a burst is less.
constexpr std::size_t largest_turn = 64 << 10;

/// A shorter wait for the pacer is not worth a sleep, which takes a millisecond.
constexpr ngtcp2_duration shortest_sleep = 50 * NGTCP2_MICROSECONDS;

/// A short header with the longest id and number, the tag, and the frame's type and length. Our own
/// ids are shorter by more than `repair_overhead`.
constexpr std::size_t datagram_overhead = 1 + NGTCP2_MAX_CIDLEN + 4 + 16 + 3;

/// The type, stream id, offset and length of a frame.
constexpr std::size_t frame_overhead = 12;

/// ngtcp2 calls a packet lost when its acknowledgement is an eighth of a round trip late.
constexpr int groups_per_round_trip = 12;

ngtcp2_vec vector_of(std::string_view bytes) noexcept {
    return {const_cast<std::uint8_t*>(octets(bytes)), bytes.size()};
}

} // namespace

std::uint64_t connection::credit_of(const channel& writer) const noexcept {
    return ngtcp2_conn_get_max_stream_data_left(engine(), writer.id_);
}

void connection::put_in_line(channel& writer) {
    if (!std::exchange(writer.in_line_, true)) {
        line_.push_back(writer.id_);
    }
    end_of_turn_.defer();
}

void connection::transmit() {
    // With the time of their arrival, acknowledgements can wait for a reply to ride on.
    bool keeps_time = std::exchange(just_received_, false) && line_.empty();
    for (int bursts = 1; !failed(); ++bursts) {
        if (!std::exchange(keeps_time, false)) {
            check(pacer_.advance(engine()));
        }
        follow_peer();
        const bool was_paced = pacer_.is_waiting();
        const bool has_more = send_burst();
        if (failed()) {
            return;
        }
        if (group_due_ <= pacer_.now()) {
            finish_group();
        }
        outlet_->socket().flush();
        const auto due = pacer_.after_burst(engine(), has_more);
        const bool waits = has_more || was_paced;
        if (!waits || due > stamp_now() + shortest_sleep) {
            // Not at once for an acknowledgement: a reply may come to carry it.
            wake_at(waits ? due : std::max(due, pacer_.now() + NGTCP2_MILLISECONDS));
            return;
        }
        if (was_paced || bursts == bursts_per_turn) {
            wake_at(due);
            end_of_turn_.defer();
            return;
        }
        tell_owners();
    }
}

void connection::wake_at(ngtcp2_tstamp due) {
    due = std::min({due, group_due_, heard_at_ + longest_silence()});
    for (const auto* each : {&unanswered_, &lingering_}) {
        due = each->empty() ? due : std::min(due, each->front().due);
    }
    // Most changes put it off, and then one early alarm costs less than setting it anew each time.
    if (due < alarm_at_) {
        alarm_at_ = due;
        const std::chrono::nanoseconds delay(due - std::min(due, pacer_.now()));
        alarm_.start(std::chrono::ceil<std::chrono::microseconds>(delay));
    }
}

void connection::follow_peer() {
    const auto& current = *ngtcp2_conn_get_path(engine());
    const datagram moved{.peer = path::address_of(current.remote),
                         .local = path::address_of(current.local),
                         .scope = ends_.scope};
    if (!same_address(moved.peer, ends_.peer) && outlet_->follow(moved)) {
        ends_ = moved;
    }
}

/// True if it stopped only because the burst was full.
bool connection::send_burst() {
    auto& socket = outlet_->socket();
    const auto quantum = ngtcp2_conn_get_send_quantum(engine());
    const auto packet_size = ngtcp2_conn_get_path_max_tx_udp_payload_size(engine());
    const bool in_groups = wants_parity(packet_size);
    const auto trailer = in_groups ? repair_overhead : 0;
    const auto largest = in_groups ? packet_size : shared_->tuned.largest_packet;
    auto outgoing = ends_;
    path to;
    for (std::size_t sent = 0; sent == 0 || sent + packet_size <= quantum;) {
        const auto room = failed() ? std::span<char>() : socket.reserve(largest);
        if (room.empty()) {
            return false;
        }
        const auto size = write_packet({openssl::writable(room), room.size() - trailer}, to);
        if (size <= 0) {
            check(static_cast<int>(size));
            return false;
        }
        const auto packet = room.first(count_of(size) + trailer);
        sent += packet.size();
        losses_.on_packet(packet.size(), std::exchange(fresh_in_packet_, 0));
        // The socket reaches one address. A probe of one that the peer has left is dropped.
        if (!same_address(path::address_of(to.raw()->remote), ends_.peer)) {
            continue;
        }
        if (in_groups) {
            add_to_group(packet);
        }
        outgoing.payload = {packet.data(), packet.size()};
        std::ignore = socket.send(outgoing);
        if (parity_.size() == largest_group) {
            finish_group();
        }
    }
    return true;
}

/// Not where it would leave less room than QUIC demands, nor for jumbo frames.
bool connection::wants_parity(std::size_t packet_size) const noexcept {
    return peer_is_culvert_ && losses_.is_lossy(pacer_.time()) &&
           packet_size >= NGTCP2_MAX_UDP_PAYLOAD_SIZE + repair_overhead &&
           packet_size <= largest_in_group;
}

void connection::add_to_group(std::span<char> packet) {
    if (!std::exchange(told_of_parity_, true)) {
        write_log(CULVERT_INFO,
                  "QUIC: adding parity, as packets to " + to_text(ends_.peer) + " get lost");
    }
    if (parity_.size() == 0) {
        group_due_ = pacer_.now() + nanoseconds(round_trip_ / groups_per_round_trip);
    }
    parity_.add(packet);
}

void connection::finish_group() {
    group_due_ = UINT64_MAX;
    parity_.finish([&](std::string_view parity) {
        auto outgoing = ends_;
        outgoing.payload = text(parity);
        std::ignore = outlet_->socket().send(outgoing);
    });
}

/// Fills one packet from as many writers as it takes. 0 if nothing may be sent now.
ngtcp2_ssize connection::write_packet(std::span<std::uint8_t> room, path& to) {
    ngtcp2_ssize result = NGTCP2_ERR_WRITE_MORE;
    while (result == NGTCP2_ERR_WRITE_MORE && !line_.empty()) {
        if (line_.front() == datagrams_id) {
            result = write_datagram(room, to);
        } else if (auto* writer = find(line_.front())) {
            result = write_from(*writer, room, to);
        } else {
            end_turn(false);
        }
    }
    if (result == NGTCP2_ERR_WRITE_MORE || result == NGTCP2_ERR_STREAM_DATA_BLOCKED) {
        return ngtcp2_conn_write_pkt(engine(), to.raw(), nullptr, room.data(), room.size(),
                                     pacer_.now());
    }
    return result;
}

ngtcp2_ssize connection::write_from(channel& writer, std::span<std::uint8_t> room, path& to) {
    ngtcp2_ssize result = NGTCP2_ERR_WRITE_MORE;
    if (writer.has_output()) {
        const auto [first, second] = writer.output_.next();
        const std::array pieces{vector_of(first), vector_of(second)};
        const auto offered = first.size() + second.size();
        const bool ends = writer.output_ended_ && offered == writer.output_.unsent();
        const auto flags =
            NGTCP2_WRITE_STREAM_FLAG_MORE | (ends ? NGTCP2_WRITE_STREAM_FLAG_FIN : 0);
        const auto count = (first.empty() ? 0U : 1U) + (second.empty() ? 0U : 1U);
        ngtcp2_ssize taken = -1;
        result =
            ngtcp2_conn_writev_stream(engine(), to.raw(), nullptr, room.data(), room.size(), &taken,
                                      flags, writer.id_, pieces.data(), count, pacer_.now());
        if (taken >= 0) {
            writer.on_sent(count_of(taken), ends && count_of(taken) == offered);
            sent_in_turn_ += count_of(taken);
            fresh_in_packet_ += count_of(taken) + frame_overhead;
        } else if (result == NGTCP2_ERR_STREAM_SHUT_WR || result == NGTCP2_ERR_STREAM_NOT_FOUND) {
            writer.on_output_refused();
            result = NGTCP2_ERR_WRITE_MORE;
        }
    }
    writer.in_line_ = writer.has_output();
    end_turn(writer.in_line_);
    return result;
}

/// Moves the line on, if the first has nothing more or has had its share.
void connection::end_turn(bool has_more) {
    if (has_more &&
        sent_in_turn_ < std::min(largest_turn, ngtcp2_conn_get_send_quantum(engine()))) {
        return;
    }
    if (has_more) {
        line_.push_back(line_.front());
    }
    line_.pop_front();
    sent_in_turn_ = 0;
}

// Datagrams.

bool connection::has_datagrams() const noexcept {
    return largest_datagram_payload() > 0;
}

std::size_t connection::largest_datagram_payload() const noexcept {
    const auto* theirs = ngtcp2_conn_get_remote_transport_params(engine());
    const auto fits = std::min<std::uint64_t>(
        theirs->max_datagram_frame_size, ngtcp2_conn_get_path_max_tx_udp_payload_size(engine()));
    return fits - std::min<std::uint64_t>(fits, datagram_overhead);
}

bool connection::send_datagram(const channel& beside, std::string_view payload) {
    if (failed() || !std::in_range<std::uint32_t>(beside.id_) ||
        datagram_queue::id_size + payload.size() > largest_datagram_payload()) {
        return false;
    }
    const auto now = clock::now();
    shed_datagrams(now);
    datagrams_.add(static_cast<std::uint32_t>(beside.id_), payload, now);
    if (!std::exchange(datagrams_in_line_, true)) {
        line_.push_back(datagrams_id);
    }
    end_of_turn_.defer();
    return true;
}

/// Also those that no longer fit, as the peer has moved to a narrower path.
void connection::shed_datagrams(clock::time_point now) {
    while (datagrams_.is_overloaded(now) ||
           (!datagrams_.empty() && datagrams_.front().size() > largest_datagram_payload())) {
        if (auto* sender = find(load_big<std::uint32_t>(datagrams_.front().data()))) {
            ++sender->datagrams_lost_;
        }
        datagrams_.pop();
    }
}

ngtcp2_ssize connection::write_datagram(std::span<std::uint8_t> room, path& to) {
    ngtcp2_ssize result = NGTCP2_ERR_WRITE_MORE;
    shed_datagrams(pacer_.time());
    if (!datagrams_.empty()) {
        const auto whole = vector_of(datagrams_.front());
        int taken = 0;
        result = ngtcp2_conn_writev_datagram(engine(), to.raw(), nullptr, room.data(), room.size(),
                                             &taken, NGTCP2_WRITE_DATAGRAM_FLAG_MORE, 0, &whole, 1,
                                             pacer_.now());
        if (taken != 0) {
            sent_in_turn_ += whole.len;
            fresh_in_packet_ += whole.len + frame_overhead;
            datagrams_.pop();
        }
    }
    datagrams_in_line_ = !datagrams_.empty();
    end_turn(datagrams_in_line_);
    return result;
}

} // namespace culvert::quic
