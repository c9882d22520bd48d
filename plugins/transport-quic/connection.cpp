#include "connection.hpp"

namespace culvert::quic {
namespace {

constexpr ngtcp2_duration end_patience = 30 * NGTCP2_SECONDS;

/// With nobody left to serve, a connection only delivers its last bytes, and checks on the peer.
constexpr ngtcp2_duration abandoned_keepalive = NGTCP2_SECONDS;
constexpr ngtcp2_duration abandoned_patience = 3 * NGTCP2_SECONDS;

constexpr std::size_t accept_backlog = 16;

} // namespace

connection::connection(std::shared_ptr<const endpoint> shared, std::unique_ptr<outlet> way,
                       const datagram& ends, const introduction* first)
    : shared_(std::move(shared)), outlet_(std::move(way)),
      ends_{.peer = ends.peer, .local = ends.local, .scope = ends.scope}, tls_(shared_->tls),
      idle_timeout_(nanoseconds(shared_->tuned.idle_timeout)) {
    start_engine(first);
    outlet_->deliver_to(*this);
    end_of_turn_.defer();
}

// The owner's calls.

status connection::handshake() const noexcept {
    if (established_) {
        return 1;
    }
    return failed() ? CULVERT_FAILED : CULVERT_AGAIN;
}

status connection::open(std::chrono::milliseconds timeout, stream& opened) {
    std::int64_t id = 0;
    if (failed() || ngtcp2_conn_open_bidi_stream(engine(), &id, nullptr) != 0) {
        return CULVERT_FAILED;
    }
    auto* made = add_channel(id);
    opened = stream(made);
    made->owes_frame_ = true; // The peer learns of a stream by its first frame.
    put_in_line(*made);
    const deadline awaited{stamp_now() + nanoseconds(timeout), id};
    unanswered_.insert(std::ranges::upper_bound(unanswered_, awaited.due, {}, &deadline::due),
                       awaited);
    return 1;
}

status connection::accept(stream& accepted) {
    if (unaccepted_.empty()) {
        return failed() ? CULVERT_FAILED : CULVERT_AGAIN;
    }
    accepted = std::move(unaccepted_.front());
    unaccepted_.pop_front();
    if (credit_withheld_ > 0) {
        give_shared_credit(0);
        end_of_turn_.defer();
    }
    return 1;
}

void connection::close(culvert_ending ending) {
    owned_ = false;
    on_ready = nullptr;
    if (ending == CULVERT_RESET) {
        hang_up("the session has ended");
    }
    end_of_turn_.defer();
}

std::size_t connection::fact(culvert_fact which, std::span<char> into) const {
    switch (which) {
    case CULVERT_FACT_FAILURE:
        return answer(into, failed() ? std::string_view(failure_)
                                     : "the peer's transport.quic.maxIncomingStreams is reached");
    case CULVERT_FACT_PEER_ADDRESS:
        return answer_with(into, ends_.peer);
    case CULVERT_FACT_LOCAL_ADDRESS:
        return answer_with(into, ends_.local);
    case CULVERT_FACT_REFUSED:
        return refused_ ? answer_with(into, true) : 0;
    case CULVERT_FACT_BYTES_RECEIVED:
        return answer_with(into, bytes_received_);
    default:
        return established_ ? tls_.fact(which, into) : 0;
    }
}

// The channels' calls.

void connection::give_credit(channel& reader, std::size_t read) {
    give_bare_credit(reader, reader.window_.on_read(read, pacer_.time(), round_trip_, budget_));
}

void connection::give_bare_credit(const channel& reader, std::uint64_t credit) {
    ngtcp2_conn_extend_max_stream_offset(engine(), reader.id_, credit);
    end_of_turn_.defer();
}

void connection::note(channel& about, std::uint32_t news) {
    if (std::exchange(about.news_, about.news_ | news) == 0) {
        with_news_.push_back(about.id_);
    }
}

void connection::reset(channel& victim) {
    victim.output_refused_ = true;
    ngtcp2_conn_shutdown_stream(engine(), 0, victim.id_, code_cut);
    end_of_turn_.defer();
}

void connection::disown(channel& closed, std::size_t unread) {
    --owned_channels_;
    budget_ += std::exchange(closed.window_, {}).growth();
    if (!closed.open_) {
        channels_.erase(closed.id_);
        delete &closed;
    } else if (!closed.input_ended_ && !closed.output_refused_) {
        // No STOP_SENDING yet: frp would close both ways, and drop what we have sent.
        give_bare_credit(closed, unread);
        lingering_.push_back({pacer_.now() + end_patience, closed.id_});
    }
    end_of_turn_.defer();
}

// The loop's calls.

void connection::on_datagrams(std::span<const datagram> batch) {
    check(pacer_.advance(engine()));
    for (const auto& packet : batch) {
        receive(packet);
        if (std::exchange(piece_is_ready_, false) || unaccepted_.size() >= accept_backlog) {
            tell_owners();
        }
    }
    // On a shorter link, the wait for a busy CPU is what a window has to cover.
    ngtcp2_conn_info measured{};
    ngtcp2_conn_get_conn_info(engine(), &measured);
    round_trip_ =
        std::chrono::nanoseconds(std::clamp(measured.min_rtt, NGTCP2_MILLISECONDS, NGTCP2_SECONDS));
    losses_.on_round_trips(round_trip_, std::chrono::nanoseconds(measured.smoothed_rtt),
                           pacer_.time());
    just_received_ = true;
    end_of_turn_.defer();
    tell_owners();
}

/// Each stream may hold a window, so a peer must not fill ever more that nobody accepts.
void connection::give_shared_credit(std::size_t arrived) {
    credit_withheld_ += arrived;
    if (unaccepted_.size() <= accept_backlog) {
        ngtcp2_conn_extend_max_offset(engine(), std::exchange(credit_withheld_, 0));
    }
}

void connection::receive(const datagram& packet) {
    const bool follows = outlet_->follows_peer();
    if (!follows && !same_address(packet.peer, ends_.peer)) {
        return;
    }
    path from(follows ? packet.local : ends_.local, packet.peer);
    if (const auto bytes = view(packet.payload);
        peer_is_culvert_ && repairer::is_in_a_group(bytes)) {
        repairer_.add(bytes, [&](std::string_view each) { read_packet(each, from); });
    } else {
        read_packet(bytes, from);
    }
    bytes_received_ += packet.payload.size;
    heard_at_ = pacer_.now();
    unanswered_.clear();
}

void connection::read_packet(std::string_view packet, path& from) {
    if (!failed() && !packet.empty()) {
        check(ngtcp2_conn_read_pkt(engine(), from.raw(), nullptr, octets(packet), packet.size(),
                                   pacer_.now()));
    }
}

void connection::on_socket_events(std::uint32_t events) {
    // Anyone can forge ICMP, so it does not end a connection that is of use.
    const bool heeds_icmp = !established_ || is_abandoned();
    if ((events & CULVERT_UDP_STOPPING) != 0) {
        hang_up("the process is stopping");
    } else if (heeds_icmp && (events & CULVERT_UDP_REFUSED) != 0) {
        fail("dial " + to_text(ends_.peer) + ": Connection refused", nullptr);
    } else if (heeds_icmp && (events & CULVERT_UDP_UNREACHABLE) != 0) {
        fail("dial " + to_text(ends_.peer) + ": No route to host", nullptr);
    } else if ((events & CULVERT_UDP_WRITABLE) != 0) {
        end_of_turn_.defer();
    }
}

void connection::tell_owners() {
    if (!owned_) {
        unaccepted_.clear();
        give_shared_credit(0);
    }
    if (news_ != 0) {
        notify(std::exchange(news_, 0));
    }
    // NOLINTNEXTLINE(modernize-loop-convert): an owner's calls may add to it.
    for (std::size_t index = 0; index < with_news_.size(); ++index) {
        if (auto* each = find(with_news_[index])) {
            each->tell_owner();
        }
    }
    with_news_.clear();
}

void connection::on_end_of_turn() {
    transmit();
    tell_owners();
    settle();
}

void connection::on_alarm() {
    alarm_at_ = UINT64_MAX;
    if (failed()) {
        return;
    }
    check(pacer_.advance(engine()));
    check(ngtcp2_conn_handle_expiry(engine(), pacer_.now()));
    enforce_deadlines();
    end_of_turn_.defer();
}

void connection::enforce_deadlines() {
    const auto now = pacer_.now();
    // ngtcp2 counts from our first ping, which would add `keepalivePeriod`.
    if (now - heard_at_ >= longest_silence()) {
        check(NGTCP2_ERR_IDLE_CLOSE);
    } else if (established_ && now - heard_at_ > NGTCP2_SECONDS) {
        outlet_->on_silence();
    }
    for (; !unanswered_.empty() && unanswered_.front().due <= now; unanswered_.pop_front()) {
        if (auto* late = find(unanswered_.front().id)) {
            reset(*late);
            late->on_cut(CULVERT_FAILURE_UNANSWERED);
        }
    }
    for (; !lingering_.empty() && lingering_.front().due <= now; lingering_.pop_front()) {
        auto* late = find(lingering_.front().id);
        if (late != nullptr && late->output_.size() > 0) {
            lingering_.push_back({now + end_patience, late->id_});
        } else if (late != nullptr) {
            reset(*late);
        }
    }
}

ngtcp2_duration connection::longest_silence() const noexcept {
    const auto shortest = 3 * ngtcp2_conn_get_pto(engine());
    return is_abandoned() ? shortest + abandoned_patience : std::max(shortest, idle_timeout_);
}

void connection::settle() {
    if (!owned_ && channels_.empty()) {
        hang_up("the session has ended");
    }
    if (!failed()) {
        if (is_abandoned()) {
            ngtcp2_conn_set_keep_alive_timeout(engine(), abandoned_keepalive);
            wake_at(heard_at_ + abandoned_keepalive);
        }
        return;
    }
    while (!channels_.empty()) {
        auto* victim = channels_.extract(channels_.begin()).mapped();
        victim->on_cut(failure_);
        victim->home_ = nullptr;
        if (victim->owned_) {
            victim->tell_owner();
        } else {
            delete victim;
        }
    }
    notify(CULVERT_READABLE | CULVERT_BROKEN);
    if (!owned_) {
        delete this;
    }
}

channel* connection::find(std::int64_t id) const noexcept {
    const auto found = channels_.find(id);
    return found == channels_.end() ? nullptr : found->second;
}

channel* connection::add_channel(std::int64_t id) {
    auto* made = channels_[id] = new channel(*this, id);
    ngtcp2_conn_set_stream_user_data(engine(), id, made);
    ++owned_channels_;
    return made;
}

} // namespace culvert::quic
