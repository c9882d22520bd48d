#include "connection.hpp"

namespace kcp {
namespace {

constexpr duration opening_interval = 250ms;
constexpr duration probe_interval = 1s;
constexpr duration longest_quiet = 5s;

/// No datagram overtakes another by this much.
constexpr duration longest_reordering = 1s;

} // namespace

connection::connection(std::uint32_t conversation, outlet& out, instant now,
                       std::int64_t first_number)
    : conversation_(conversation), out_(&out), sender_(first_number), receiver_(first_number),
      heard_at_(now), data_at_(now), probed_at_(now - opening_interval) {}

void connection::receive(std::string_view datagram, instant now) {
    receive_segments(segments_in(datagram), now);
    repairer_.add(datagram, [&](std::string_view rebuilt) { receive_segments(rebuilt, now); });
}

void connection::receive_segments(std::string_view packet, instant now) {
    while (const auto arrived = take_segment(packet)) {
        if (arrived->conversation != conversation_ || state_ > health::open) {
            return;
        }
        heard_at_ = now;
        state_ = shows_a_restart(*arrived, now) ? health::forgotten : health::open;
        if (arrived->kind != command::ack) {
            receive_mark(arrived->fragment);
        }
        if (state_ != health::open) {
            return;
        }
        if (arrived->awaited != 0) {
            first_acked_at_ = std::min(first_acked_at_, now);
        }
        sender_.on_segment(*arrived, now);
        if (arrived->kind == command::push) {
            const auto& trips = sender_.flow().trips();
            receiver_.on_data(*arrived, trips.least() + trips.ack_delay(), now);
            data_at_ = now;
        }
        // The answer to a challenge also shows the new session that this end is a Culvert.
        owes_window_ = owes_window_ || arrived->kind == command::probe ||
                       (arrived->kind == command::push && arrived->fragment == mark::culvert);
    }
}

void connection::receive_mark(std::uint8_t given) noexcept {
    if (given == mark::reset) {
        state_ = health::reset;
    } else if (given == mark::unknown) {
        state_ = health::forgotten;
    } else if (given == mark::culvert && !std::exchange(peer_is_culvert_, true)) {
        sender_.flow().trips().set_ack_delay(own_ack_delay);
        receiver_.merge_acks();
        if (shut_down_) {
            sender_.end();
        }
    }
}

/// frps makes a new session for whatever comes, and that awaits the first segment again.
bool connection::shows_a_restart(const segment& arrived, instant now) const noexcept {
    const auto oldest = sender_.oldest();
    const auto awaited = widen(arrived.awaited, oldest);
    const bool is_near_a_wrap = awaited > 0 && std::abs(awaited - oldest) <= widest_window;
    return arrived.awaited == 0 && !is_near_a_wrap && now - longest_reordering > first_acked_at_;
}

void connection::shutdown() noexcept {
    shut_down_ = true;
    if (peer_is_culvert_) {
        sender_.end();
    }
}

/// Soon after the last data, when frp is likeliest to have closed without a word, and then seldom.
instant connection::next_probe() const noexcept {
    if (state_ == health::opening) {
        return probed_at_ + opening_interval;
    }
    const auto quiet = std::clamp(heard_at_ - data_at_, probe_interval, longest_quiet);
    return std::max(heard_at_ + quiet, probed_at_ + probe_interval);
}

instant connection::deadline() const noexcept {
    if (state_ > health::open) {
        return never;
    }
    const auto given_up = heard_at_ + silence_limit;
    return blocked_ ? given_up
                    : std::min({given_up, next_probe(), sender_.deadline(),
                                receiver_.ack_deadline(), group_deadline_});
}

void connection::transmit(instant now) {
    if (state_ <= health::open && now >= heard_at_ + silence_limit) {
        state_ = health::silent;
    }
    if (state_ > health::open) {
        return;
    }
    blocked_ = false;
    sender_.review(now);
    if (now >= receiver_.ack_deadline() || sender_.next(now)) {
        send_acks(now);
    }
    if (now >= next_probe()) {
        probed_at_ = now;
        repairer_.forget();
        send_notice(command::probe, mark::culvert, now);
    }
    if (std::exchange(owes_window_, false) || receiver_.has_window_news()) {
        send_notice(command::window, mark::culvert, now);
    }
    send_data(now);
    finish_datagram(now);
    if (now >= group_deadline_) {
        complete_group(now);
    }
}

void connection::leave(bool is_cut, instant now) {
    if (state_ > health::open) {
        return;
    }
    send_acks(now);
    if (is_cut && peer_is_culvert_) {
        send_notice(command::window, mark::reset, now);
    }
    finish_datagram(now);
}

void connection::send_acks(instant now) {
    for (const auto& [number, stamp, run] : receiver_.acks()) {
        put({.kind = command::ack, .fragment = run, .stamp = stamp, .number = number}, 0, now);
    }
    receiver_.on_acks_sent();
}

void connection::send_data(instant now) {
    while (const auto piece = sender_.next(now)) {
        if (group_deadline_ == never && sender_.wants_parity(now)) {
            finish_datagram(now);
            group_deadline_ = now + (sender_.flow().trips().least() / 4);
        }
        const segment header{.kind = command::push,
                             .stamp = stamp_at(now),
                             .number = static_cast<std::uint32_t>(piece->number)};
        auto* const room = put(header, piece->size, now);
        if (room == nullptr) {
            return;
        }
        sender_.send(*piece, room, now);
        data_at_ = now;
    }
}

void connection::send_notice(command kind, std::uint8_t with_mark, instant now) {
    put({.kind = kind, .fragment = with_mark}, 0, now);
}

/// Parity that comes late is of no use, so the smallest of packets stand in for missing data.
void connection::complete_group(instant now) {
    while (parity_.is_open() && !blocked_) {
        send_notice(command::window, mark::culvert, now);
        finish_datagram(now);
    }
    group_deadline_ = parity_.is_open() ? group_deadline_ : never;
}

char* connection::put(segment header, std::size_t size, instant now) {
    if (filled_ + header_size + size > packet_size) {
        finish_datagram(now);
    }
    if (datagram_ == nullptr) {
        datagram_ = out_->room_for(repair_header_size + packet_size);
        in_group_ = group_deadline_ != never;
        if (datagram_ == nullptr) {
            blocked_ = true;
            return nullptr;
        }
    }
    header.conversation = conversation_;
    header.window = receiver_.window();
    header.awaited = receiver_.awaited();
    receiver_.on_window_told();
    auto* const place = datagram_ + (in_group_ ? repair_header_size : 0) + filled_;
    header.write_header(place, size);
    filled_ += header_size + size;
    return place + header_size;
}

void connection::finish_datagram(instant now) {
    if (datagram_ == nullptr) {
        return;
    }
    const std::span built(std::exchange(datagram_, nullptr),
                          (in_group_ ? repair_header_size : 0) + std::exchange(filled_, 0));
    const bool completes_group = in_group_ && parity_.add(built);
    out_->send({built.data(), built.size()});
    if (completes_group) {
        group_deadline_ = never;
        parity_.finish([&](std::string_view packet) {
            sender_.flow().pace(packet.size(), now);
            out_->send(packet);
        });
    }
}

} // namespace kcp
