#include "carrier.hpp"

namespace culvert::mux {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t read_size = 256 << 10;
constexpr int reads_per_turn = 4;

constexpr std::size_t most_streams = 1 << 17;
constexpr std::size_t accept_backlog = 256;

constexpr auto tick_interval = 100ms;
constexpr auto ping_patience = 10s;
constexpr auto end_patience = 30s;

/// On a shorter link, the wait for a busy CPU is what a window has to cover.
constexpr clock::duration shortest_round_trip = 1ms;

bool is_from_client(std::uint32_t id) {
    return id % 2 == 1;
}

} // namespace

carrier::carrier(stream lower, culvert_side side, std::chrono::seconds keepalive)
    : lower_(std::move(lower)), next_id_(side == CULVERT_CLIENT ? 1 : 2), keepalive_(keepalive) {
    lower_.on_ready(bind<&carrier::on_lower_ready>(this));
    end_of_turn_.defer();
    if (keepalive_ > 0s) {
        keepalive_timer_.start(keepalive_);
    }
}

// The owner's calls.

status carrier::open(std::chrono::milliseconds timeout, stream& opened) {
    if (failed() || !peer_takes_streams_ || channels_.size() >= most_streams) {
        return CULVERT_FAILED;
    }
    // Ids wrap around: a busy session uses up all of them in days.
    while (next_id_ == 0 || channels_.contains(next_id_) || deadlines_.contains(next_id_)) {
        next_id_ += 2;
    }
    const auto id = std::exchange(next_id_, next_id_ + 2);
    opened = stream(channels_[id] = new channel(*this, id));
    send({.flags = flag::syn, .stream_id = id});
    watch(id, debt::acknowledgement, timeout);
    return 1;
}

status carrier::accept(stream& accepted) {
    if (unaccepted_.empty()) {
        return failed() ? CULVERT_FAILED : CULVERT_AGAIN;
    }
    accepted = std::move(unaccepted_.front());
    unaccepted_.pop_front();
    return 1;
}

void carrier::close(culvert_ending ending) {
    owned_ = false;
    unaccepted_.clear();
    if (ending == CULVERT_RESET) {
        fail("the session has ended");
    }
    end_of_turn_.defer();
}

std::size_t carrier::fact(culvert_fact which, std::span<char> into) const noexcept {
    switch (which) {
    case CULVERT_FACT_FAILURE:
        return answer(into, failed() ? std::string_view(failure_)
                                     : "the connection takes no more streams");
    case CULVERT_FACT_BYTES_RECEIVED:
        return answer_with(into, bytes_received_);
    default:
        return lower_.fact(which, into);
    }
}

// The channels' calls.

void carrier::send(const frame& header) {
    outbox_.add(header);
    end_of_turn_.defer();
}

std::span<char> carrier::reserve_data(const channel& writer, std::size_t most,
                                      bool may_go_express) {
    auto room = line_.empty() || served_ == writer.id() ? outbox_.batch_room() : 0;
    if (room == 0 && may_go_express) {
        room = outbox_.express_room();
    }
    if (room == 0) {
        line_.push_back(writer.id());
        end_of_turn_.defer();
        return {};
    }
    return outbox_.reserve(std::min(room, most));
}

void carrier::commit_data(const frame& header) {
    outbox_.commit(header);
    if (header.length > 0) {
        end_of_turn_.defer();
    }
}

/// Not at once, as the reader may be in the middle of filling the outbox.
void carrier::renew_window_of(const channel& reader) {
    windows_to_renew_.push_back(reader.id());
    end_of_turn_.defer();
}

void carrier::release(channel& closed, bool peer_may_send) {
    budget_ += closed.window().growth();
    channels_.erase(closed.id());
    deadlines_.erase(closed.id());
    if (peer_may_send) {
        watch(closed.id(), debt::end, end_patience);
    }
    if (!owned_) {
        end_of_turn_.defer();
    }
}

// The loop's calls.

void carrier::on_lower_ready(std::uint32_t events) {
    if ((events & (CULVERT_READABLE | CULVERT_BROKEN)) != 0) {
        receive();
    }
    if ((events & CULVERT_WRITABLE) != 0) {
        end_of_turn_.defer();
    }
}

void carrier::on_end_of_turn() {
    if (more_to_receive_) {
        receive();
    }
    if (!failed()) {
        transmit();
    }
    settle();
}

void carrier::on_tick() {
    ticking_ = false;
    const auto now = clock::now();
    std::vector<std::uint32_t> overdue;
    for (const auto& [id, awaited] : deadlines_) {
        if (awaited.due <= now) {
            overdue.push_back(id);
        }
    }
    for (const auto id : overdue) {
        deadlines_.erase(id);
        send({.flags = flag::rst, .stream_id = id});
        if (auto* unanswered = find(id)) {
            cut(*unanswered, CULVERT_FAILURE_UNANSWERED);
        }
    }
    if (!deadlines_.empty()) {
        start_ticking();
    }
    end_of_turn_.defer();
}

/// Any bytes show that the peer lives: on a slow link the answer may be far back in its queue.
void carrier::on_keepalive() {
    const auto now = clock::now();
    if (std::exchange(received_at_keepalive_, bytes_received_) != bytes_received_) {
        answer_due_ = clock::time_point::max();
    }
    if (answer_due_ <= now) {
        fail("the peer does not answer pings");
        return;
    }
    if (ping_due_ <= now) {
        ping();
        ping_due_ = now + keepalive_;
        answer_due_ = std::min(answer_due_, now + ping_patience);
    }
    keepalive_timer_.start(
        std::chrono::ceil<std::chrono::microseconds>(std::min(ping_due_, answer_due_) - now));
}

void carrier::settle() {
    if (failed()) {
        while (!channels_.empty()) {
            cut(*channels_.begin()->second, failure_);
        }
        if (owned_) {
            notify(CULVERT_READABLE | CULVERT_BROKEN);
        }
    }
    if (!owned_ && (failed() || (channels_.empty() && outbox_.empty()))) {
        if (!failed()) {
            lower_.finish();
        }
        delete this;
    }
}

// Receiving.

void carrier::receive() {
    buffer input;
    const auto room = input.prepare(read_size);
    status result = 1;
    for (int reads = 0; result > 0 && reads < reads_per_turn && !failed(); ++reads) {
        result = lower_.read(room);
        bytes_received_ += count_of(result);
        parse({room.data(), count_of(result)});
    }
    announce_new_streams();
    more_to_receive_ = result > 0;
    if (more_to_receive_ && !failed()) {
        end_of_turn_.defer();
    } else if (result == CULVERT_END) {
        fail("the peer closed the connection");
    } else if (result == CULVERT_FAILED) {
        fail(lower_.why_cut());
    }
}

void carrier::parse(std::string_view bytes) {
    while (!bytes.empty() && !failed()) {
        if (header_size_ < frame::size) {
            const auto taken = bytes.copy(&header_[header_size_], frame::size - header_size_);
            bytes.remove_prefix(taken);
            header_size_ += taken;
            if (header_size_ < frame::size) {
                return;
            }
            begin_frame();
        } else {
            const auto payload = bytes.substr(0, payload_left_);
            bytes.remove_prefix(payload.size());
            payload_left_ -= static_cast<std::uint32_t>(payload.size());
            deliver(payload);
        }
        if (payload_left_ == 0 && !failed()) {
            header_size_ = 0;
            end_frame();
        }
    }
}

void carrier::begin_frame() {
    if (!frame::is_valid(header_.data())) {
        fail("the peer does not multiplex: transport.tcpMux must be the same at both ends");
        return;
    }
    incoming_ = frame::read(header_.data());
    if (incoming_.type > frame_type::window_update) {
        return;
    }
    if (incoming_.has(flag::syn)) {
        on_new_stream();
    }
    if (incoming_.type == frame_type::data) {
        payload_left_ = incoming_.length;
        auto* target = find(incoming_.stream_id);
        if (target != nullptr && payload_left_ > 0 &&
            (target->input_ended() || !target->window().admit(payload_left_))) {
            fail("the peer sent more than a stream allows");
        }
    }
}

void carrier::deliver(std::string_view payload) {
    if (auto* target = find(incoming_.stream_id)) {
        target->offer(payload);
    }
    if (auto* still_open = find(incoming_.stream_id)) {
        still_open->keep(payload);
    }
}

void carrier::end_frame() {
    if (incoming_.type == frame_type::ping) {
        on_ping();
        return;
    }
    if (incoming_.type == frame_type::go_away) {
        peer_takes_streams_ = false;
        if (incoming_.length != 0) {
            fail("the peer's multiplexer reported an error");
        }
        return;
    }
    const auto id = incoming_.stream_id;
    if (const auto awaited = deadlines_.find(id); awaited != deadlines_.end()) {
        if (awaited->second.owed == debt::acknowledgement || incoming_.has(flag::fin | flag::rst)) {
            deadlines_.erase(awaited);
        }
    }
    // Each of these calls the channel's owner, who may close it.
    if (auto* target = incoming_.has(flag::rst) ? find(id) : nullptr) {
        cut(*target, "connection reset by peer");
    }
    if (auto* target = incoming_.type == frame_type::window_update ? find(id) : nullptr) {
        on_window_update(*target);
    }
    if (auto* target = incoming_.has(flag::fin) ? find(id) : nullptr) {
        target->on_end();
    }
}

void carrier::on_window_update(channel& target) {
    if (incoming_.has(flag::reclaim)) {
        send({.flags = flag::returned,
              .stream_id = target.id(),
              .length = target.give_up_spare_credit()});
    } else if (incoming_.has(flag::returned)) {
        if (!target.window().shrink(incoming_.length, budget_)) {
            fail("the peer returned credit that it did not have");
        }
    } else if (incoming_.length > 0) {
        target.on_credit(incoming_.length);
    }
}

void carrier::on_ping() {
    if (incoming_.has(flag::syn)) {
        send({.type = frame_type::ping, .flags = flag::ack, .length = incoming_.length});
    } else if (const auto sent_at = std::exchange(ping_sent_at_, std::nullopt)) {
        const auto sample = clock::now() - *sent_at;
        round_trip_ = std::min(round_trip_.value_or(sample), sample);
    }
}

void carrier::on_new_stream() {
    const auto id = incoming_.stream_id;
    if (id == 0 || is_from_client(id) == is_from_client(next_id_) || channels_.contains(id)) {
        fail("the peer opened a stream with an id that is not free");
        return;
    }
    if (unaccepted_.size() >= accept_backlog) {
        announce_new_streams();
    }
    if (!owned_ || unaccepted_.size() >= accept_backlog || channels_.size() >= most_streams) {
        send({.flags = flag::rst, .stream_id = id});
        return;
    }
    deadlines_.erase(id);
    unaccepted_.emplace_back(channels_[id] = new channel(*this, id));
    outbox_.add({.flags = flag::ack, .stream_id = id});
    if (is_from_client(id)) {
        end_of_turn_.defer(); // frp stops opening streams while too many are unacknowledged.
    } else {
        start_ticking(); // Only a Culvert server opens streams, and this can ride with the reply.
    }
}

/// After their frames are parsed, so that the owner finds their first bytes waiting.
void carrier::announce_new_streams() {
    if (!unaccepted_.empty()) {
        notify(CULVERT_READABLE);
    }
}

// Sending.

void carrier::transmit() {
    renew_windows();
    const auto flushed = outbox_.flush(lower_);
    if (flushed == CULVERT_FAILED) {
        receive(); // What the peer said last may explain it.
        fail(lower_.why_cut());
    } else if (outbox_.overflowing()) {
        fail("the peer does not read");
    }
    while (flushed > 0 && !line_.empty() && outbox_.batch_room() > 0) {
        served_ = line_.front();
        line_.pop_front();
        if (auto* writer = find(served_)) {
            writer->on_turn();
        }
    }
    served_ = 0;
}

void carrier::renew_windows() {
    if (windows_to_renew_.empty()) {
        return;
    }
    if (!round_trip_ && !ping_sent_at_) {
        ping();
    }
    const auto now = clock::now();
    // Until the first answer, a round trip is at least as long as the ping is old.
    const auto round_trip =
        std::max(round_trip_.value_or(now - ping_sent_at_.value_or(now)), shortest_round_trip);
    for (const auto id : windows_to_renew_) {
        if (auto* reader = find(id)) {
            reader->on_renewed();
            outbox_.add({.stream_id = id,
                         .length = reader->window().renew(now, round_trip, !reader->has_backlog(),
                                                          budget_)});
        }
    }
    windows_to_renew_.clear();
    if (budget_ < growth_budget / 2 && now - reclaimed_at_ > tick_interval) {
        reclaimed_at_ = now;
        reclaim_idle_windows(now - std::max<clock::duration>(2 * round_trip, tick_interval));
    }
}

void carrier::reclaim_idle_windows(clock::time_point unused_since) {
    for (const auto& [id, each] : channels_) {
        if (!each->has_backlog() && each->window().turns_out_idle(unused_since)) {
            outbox_.add({.flags = flag::reclaim, .stream_id = id});
        }
    }
}

void carrier::ping() {
    if (!ping_sent_at_) {
        ping_sent_at_ = clock::now();
    }
    send({.type = frame_type::ping, .flags = flag::syn});
}

// Deadlines and failure.

void carrier::watch(std::uint32_t id, debt owed, clock::duration patience) {
    deadlines_[id] = {owed, clock::now() + patience};
    start_ticking();
}

void carrier::start_ticking() {
    if (!std::exchange(ticking_, true)) {
        tick_.start(tick_interval);
    }
}

void carrier::cut(channel& victim, std::string_view reason) {
    release(victim, false);
    victim.on_cut(reason);
}

void carrier::fail(std::string_view reason) {
    if (!failed()) {
        failure_ = reason.empty() ? "the connection was cut" : reason;
        end_of_turn_.defer();
    }
}

channel* carrier::find(std::uint32_t id) const noexcept {
    const auto found = channels_.find(id);
    return found == channels_.end() ? nullptr : found->second;
}

} // namespace culvert::mux
