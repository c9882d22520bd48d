#include "channel.hpp"

#include "connection.hpp"

namespace culvert::quic {
namespace {

/// What a stream may always hold, however much the others do.
constexpr std::size_t small_share = 16 << 10;
constexpr std::size_t large_share = 256 << 10;

/// Beyond either of these for the connection, every stream gets the small share.
constexpr std::size_t most_unsent = 4 << 20;
constexpr std::size_t most_unacknowledged = 64 << 20;

} // namespace

status channel::peek(std::string_view& lent) noexcept {
    lent = input_.front();
    if (!lent.empty()) {
        return status_of(lent.size());
    }
    if (input_ended_) {
        return CULVERT_END;
    }
    return failure_.empty() ? CULVERT_AGAIN : CULVERT_FAILED;
}

void channel::consume(std::size_t count) {
    if (count == 0) {
        return;
    }
    input_.consume(count);
    if (home_ != nullptr && !input_ended_) {
        home_->give_credit(*this, count);
    }
}

std::size_t channel::room_to_write() const noexcept {
    const auto& [unsent, held] = home_->output_totals();
    const bool scarce = held > most_unacknowledged;
    const auto share = scarce || unsent > most_unsent ? small_share : large_share;
    const auto used = scarce ? output_.size() : output_.unsent();
    if (used > share / 2) {
        return 0; // So that the writer reads in large pieces.
    }
    // What the peer has no room for stays with the writer.
    return std::min<std::uint64_t>(share - used, home_->credit_of(*this) - output_.unsent());
}

status channel::reserve(std::span<char>& room) {
    if (home_ == nullptr || output_ended_ || !failure_.empty()) {
        return CULVERT_FAILED;
    }
    if (output_refused_) {
        // Failing would cut the stream, and lose what the peer sent before it closed.
        room = discarded_.prepare(small_share);
        return status_of(room.size());
    }
    const auto most = room_to_write();
    writer_waits_ = most == 0;
    if (writer_waits_) {
        return CULVERT_AGAIN;
    }
    room = output_.reserve(most);
    return status_of(room.size());
}

void channel::commit(std::size_t count) {
    if (output_refused_) {
        discarded_.commit(0);
        return;
    }
    output_.commit(count);
    if (count > 0) {
        home_->output_totals().unsent += count;
        home_->output_totals().held += count;
        home_->put_in_line(*this);
    }
}

status channel::write(std::string_view data) {
    std::size_t taken = 0;
    status result = 1;
    while (taken < data.size() && result > 0) {
        result = stream_base::write(data.substr(taken));
        taken += count_of(result);
    }
    return taken > 0 ? status_of(taken) : result;
}

void channel::shutdown() {
    if (home_ != nullptr && !std::exchange(output_ended_, true)) {
        owes_frame_ = true;
        home_->put_in_line(*this);
    }
}

void channel::close(culvert_ending ending) {
    if (home_ == nullptr) {
        delete this;
        return;
    }
    owned_ = false;
    on_ready = nullptr;
    on_datagram_ = {};
    const auto unread = std::exchange(input_, {}).size();
    if (ending == CULVERT_FINISH && failure_.empty()) {
        shutdown();
    } else {
        home_->reset(*this);
    }
    home_->disown(*this, unread);
}

std::size_t channel::fact(culvert_fact which, std::span<char> into) {
    if (which == CULVERT_FACT_FAILURE) {
        return answer(into, failure_);
    }
    if (home_ == nullptr) {
        return 0;
    }
    if (which == CULVERT_FACT_DATAGRAMS) {
        return home_->has_datagrams() ? answer_with(into, datagrams_of(*this)) : 0;
    }
    return home_->fact(which, into);
}

bool channel::send_datagram(std::string_view payload) {
    return home_ != nullptr && failure_.empty() && home_->send_datagram(*this, payload);
}

void channel::on_data(std::string_view bytes, bool last) {
    input_ended_ = last;
    if (owned_) {
        input_.append(bytes);
        home_->note(*this, CULVERT_READABLE);
    } else {
        home_->give_bare_credit(*this, bytes.size());
    }
}

void channel::on_sent(std::size_t count, bool last) {
    output_.on_sent(count);
    home_->output_totals().unsent -= count;
    owes_frame_ = output_ended_ && !last;
    wake_writer();
}

void channel::on_acknowledged(std::size_t count) {
    output_.on_acknowledged(count);
    home_->output_totals().held -= count;
    wake_writer();
}

void channel::wake_writer() {
    if (writer_waits_ && (output_refused_ || room_to_write() > 0)) {
        writer_waits_ = false;
        home_->note(*this, CULVERT_WRITABLE);
    }
}

void channel::on_output_refused() {
    output_refused_ = true;
    wake_writer();
}

void channel::on_closed(bool cut) {
    open_ = false;
    home_->output_totals().unsent -= output_.unsent();
    home_->output_totals().held -= output_.size();
    output_ = {};
    on_output_refused();
    if (cut) {
        on_cut("connection reset by peer");
    }
}

void channel::on_cut(std::string_view reason) {
    // With both ends in, nothing is lost: the owner can still read the input to its end.
    if (failure_.empty() && (!input_ended_ || !output_ended_)) {
        failure_ = reason;
        home_->note(*this, CULVERT_READABLE | CULVERT_BROKEN);
    }
}

} // namespace culvert::quic
