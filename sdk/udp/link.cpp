#include <culvert/udp/link.hpp>

namespace culvert::udp {
namespace {

/// frp gives up after a minute of silence, and pings twice as often.
constexpr auto beat_length = std::chrono::seconds(20);
constexpr int most_silent_beats = 3;

constexpr auto offer_patience = std::chrono::seconds(3);
constexpr std::size_t most_large_waiting = 16;

constexpr std::size_t read_size = 128 << 10;
constexpr std::size_t received_per_turn = 512 << 10;

} // namespace

link::link(role end, const codec& format, const limits& bounds, tally& losses, handlers owner)
    : role_(end), codec_(&format), largest_payload_(bounds.largest_payload), losses_(&losses),
      owner_(owner) {}

void link::attach(stream work) {
    work_ = std::move(work);
    work_.on_ready(bind<&link::on_ready>(this));
    const auto now = clock::now();
    partial_.clear();
    losses_->dropped(outbox_.restart(now));
    window_ = {};
    if (codec_->is_extended() && window_.on_sent(0, now)) {
        send_signal(frame_kind::mark); // With nothing ahead of it, it times the bare round trip.
    }
    invited_ = false;
    datagrams_ = codec_->is_extended() ? stream_datagrams(work_) : stream_datagrams();
    if (datagrams_) {
        datagrams_.watch(bind<&link::on_datagram>(this));
        send_signal(frame_kind::invitation);
    }
    if (codec_->wider() != nullptr && role_ == role::local_end) {
        send_signal(frame_kind::offer);
    }
    silent_beats_ = 0;
    heartbeat_.start(beat_length);
    more_to_receive_ = true;
    end_of_turn_.defer();
}

void link::hang_up(std::string_view reason) {
    if (work_) {
        fail(reason);
    }
}

void link::send(const packet& outgoing) {
    if (outgoing.payload.size() > largest_payload_) {
        losses_->too_large(outgoing.payload.size(), "udpPacketSize");
    } else if (!send_as_datagram(outgoing) && !outbox_.add(*codec_, outgoing)) {
        send_large(outgoing);
    }
}

void link::flush() {
    if (!work_) {
        losses_->dropped(outbox_.hold(clock::now()));
    } else if (work_.lends_room()) {
        transmit(); // Such a stream gathers the writes of a turn by itself.
    } else {
        end_of_turn_.defer();
    }
}

// The loop's calls.

void link::on_ready(std::uint32_t events) {
    if ((events & (CULVERT_READABLE | CULVERT_BROKEN)) != 0) {
        receive();
    }
    if ((events & CULVERT_BROKEN) != 0) {
        fail(work_.why_cut());
    }
    if ((events & CULVERT_WRITABLE) != 0) {
        transmit();
    }
}

void link::on_end_of_turn() {
    if (!work_) {
        return;
    }
    if (more_to_receive_) {
        receive();
    }
    transmit();
    if (!failure_.empty()) {
        invited_ = false;
        width_ = peer_width::unknown;
        work_.reset();
        const auto reason = std::exchange(failure_, {});
        const auto on_end = owner_.on_end;
        on_end(reason);
    }
}

void link::on_heartbeat() {
    if (!work_) {
        return;
    }
    if (role_ == role::local_end) {
        send_signal(frame_kind::ping);
    } else if (++silent_beats_ > most_silent_beats) {
        fail("the peer is silent");
    }
    heartbeat_.start(beat_length);
}

// Receiving.

void link::receive() {
    status result = 1;
    for (std::size_t total = 0; result > 0 && total < received_per_turn && failure_.empty();) {
        result = receive_some();
        total += count_of(result);
    }
    more_to_receive_ = result > 0;
    if (more_to_receive_) {
        end_of_turn_.defer();
    } else if (result == CULVERT_END) {
        fail("the peer closed the connection");
    } else if (result == CULVERT_FAILED) {
        fail(work_.why_cut());
    }
}

status link::receive_some() {
    if (!work_.lends_bytes()) {
        buffer input;
        const auto room = input.prepare(read_size);
        const auto result = work_.read(room);
        parse({room.data(), count_of(result)});
        return result;
    }
    std::string_view lent;
    const auto result = work_.peek(lent);
    if (result > 0) {
        parse(lent);
        work_.consume(lent.size());
    }
    return result;
}

/// Whole frames are handled where they lie.
void link::parse(std::string_view bytes) {
    buffer scratch;
    while (failure_.empty()) {
        const auto known = partial_.empty() ? bytes : partial_.bytes();
        const auto size = codec_->frame_size(known);
        if (size == 0) {
            fail("the peer sent a message that is too long");
        } else if (size <= known.size()) {
            handle_frame(known.substr(0, size), scratch);
            bytes.remove_prefix(partial_.empty() ? size : 0);
            partial_.clear();
        } else if (!bytes.empty()) {
            const auto room = partial_.prepare(size - partial_.size());
            const auto taken = bytes.copy(room.data(), room.size());
            partial_.commit(taken);
            bytes.remove_prefix(taken);
        } else {
            return;
        }
    }
}

void link::handle_frame(std::string_view frame, buffer& scratch) {
    silent_beats_ = 0;
    packet incoming;
    switch (codec_->decode(frame, incoming, scratch)) {
    case frame_kind::packet:
        owner_.on_packet(incoming);
        break;
    case frame_kind::mark:
        send_signal(frame_kind::receipt);
        break;
    case frame_kind::receipt:
        if (!window_.on_receipt(clock::now())) {
            fail("the peer sent a receipt for nothing");
        } else if (outbox_.has_packets()) {
            end_of_turn_.defer();
        }
        break;
    case frame_kind::invitation:
        invited_ = static_cast<bool>(datagrams_);
        break;
    case frame_kind::offer:
        on_offer();
        break;
    case frame_kind::invalid:
        fail("the peer sent a malformed message");
        break;
    case frame_kind::ping:
    case frame_kind::unknown:
        break;
    }
}

void link::on_datagram(culvert_text payload) {
    const auto frame = view(payload);
    buffer scratch;
    if (packet incoming; codec_->frame_size(frame) == frame.size() &&
                         codec_->decode(frame, incoming, scratch) == frame_kind::packet) {
        silent_beats_ = 0;
        owner_.on_packet(incoming);
    }
}

void link::on_offer() {
    if (std::exchange(width_, peer_width::wide) != peer_width::wide && role_ == role::public_end) {
        send_signal(frame_kind::offer);
    }
    resend_large();
}

void link::on_no_offer() {
    if (!work_) {
        losses_->dropped(std::exchange(large_, {}).size());
    } else if (!large_.empty()) {
        width_ = peer_width::narrow;
        resend_large();
    }
}

// Sending.

void link::send_large(const packet& outgoing) {
    const auto* wider = codec_->wider();
    if (wider != nullptr && width_ == peer_width::wide && outbox_.add(*wider, outgoing)) {
        return;
    }
    if (wider == nullptr || width_ != peer_width::unknown) {
        losses_->too_large(outgoing.payload.size(), "frp's messages");
    } else if (large_.size() < most_large_waiting) {
        large_.push_back({.user = outgoing.user,
                          .zone = std::string(outgoing.zone),
                          .payload = std::string(outgoing.payload)});
        if (large_.size() == 1) {
            offer_deadline_.start(offer_patience);
        }
    } else {
        losses_->dropped();
    }
}

void link::resend_large() {
    for (const auto& [user, zone, payload] : std::exchange(large_, {})) {
        send_large({.user = user, .zone = zone, .payload = payload});
    }
    end_of_turn_.defer();
}

/// Not ahead of packets that wait for the stream.
bool link::send_as_datagram(const packet& outgoing) {
    buffer frame;
    return invited_ && !outbox_.has_packets() && codec_->encode(outgoing, frame) &&
           datagrams_.send(frame.bytes());
}

void link::transmit() {
    if (!failure_.empty()) {
        return;
    }
    const auto now = clock::now();
    losses_->dropped(outbox_.shed(now) + (invited_ ? datagrams_.take_losses() : 0));
    auto result = outbox_.write(work_, window_.room(now));
    if (codec_->is_extended() && window_.on_sent(count_of(result), now)) {
        std::ignore =
            outbox_.add_signal(codec_->signal(frame_kind::mark)); // The window bounds them.
        result = outbox_.write(work_, 0);
    }
    losses_->dropped(outbox_.hold(now));
    if (result == CULVERT_FAILED) {
        fail(work_.why_cut());
    }
}

void link::send_signal(frame_kind kind) {
    if (!outbox_.add_signal(codec_->signal(kind))) {
        fail("the peer does not read");
    }
    end_of_turn_.defer();
}

void link::fail(std::string_view reason) {
    if (failure_.empty()) {
        failure_ = reason.empty() ? "the connection was cut" : reason;
    }
    end_of_turn_.defer();
}

} // namespace culvert::udp
