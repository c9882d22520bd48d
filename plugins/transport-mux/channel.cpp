#include "channel.hpp"

#include "carrier.hpp"

namespace culvert::mux {

status channel::peek(std::string_view& lent) noexcept {
    if (!backlog_.empty()) {
        lent = backlog_.front();
    } else {
        lent = offered_ != nullptr ? *offered_ : std::string_view();
    }
    if (!lent.empty()) {
        return status_of(lent.size());
    }
    if (input_ended_) {
        return CULVERT_END;
    }
    return failure_.empty() ? CULVERT_AGAIN : CULVERT_FAILED;
}

void channel::consume(std::size_t count) {
    if (!backlog_.empty()) {
        backlog_.consume(count);
    } else {
        offered_->remove_prefix(count);
    }
    if (carrier_ != nullptr && window_.release(count) && !std::exchange(owes_credit_, true)) {
        carrier_->renew_window_of(*this);
    }
}

status channel::reserve(std::span<char>& room) {
    if (carrier_ == nullptr || output_ended_) {
        return CULVERT_FAILED;
    }
    if (credit_ == 0 || in_line_) {
        return CULVERT_AGAIN;
    }
    room = carrier_->reserve_data(*this, credit_, !express_used_);
    in_line_ = room.empty();
    return in_line_ ? CULVERT_AGAIN : status_of(room.size());
}

void channel::commit(std::size_t count) {
    credit_ -= count;
    express_used_ = count >= outbox::express_share;
    carrier_->commit_data(
        {.type = frame_type::data, .stream_id = id_, .length = static_cast<std::uint32_t>(count)});
}

void channel::shutdown() {
    if (carrier_ != nullptr && !std::exchange(output_ended_, true)) {
        // In a frame of its own: frp applies flags before it takes a frame's data.
        carrier_->send({.flags = flag::fin, .stream_id = id_});
    }
}

void channel::close(culvert_ending ending) {
    if (carrier_ != nullptr) {
        if (ending == CULVERT_FINISH) {
            shutdown();
        } else {
            carrier_->send({.flags = flag::rst, .stream_id = id_});
        }
        carrier_->release(*this, ending == CULVERT_FINISH && !input_ended_);
    }
    delete this;
}

std::size_t channel::fact(culvert_fact which, std::span<char> into) const noexcept {
    if (which == CULVERT_FACT_FAILURE) {
        return answer(into, failure_);
    }
    return carrier_ != nullptr ? carrier_->fact(which, into) : 0;
}

void channel::offer(std::string_view& bytes) {
    offered_ = &bytes;
    if (backlog_.empty()) {
        notify(CULVERT_READABLE);
    }
}

void channel::keep(std::string_view bytes) {
    offered_ = nullptr;
    backlog_.append(bytes);
}

void channel::on_credit(std::uint32_t added) {
    if (std::exchange(credit_, credit_ + added) == 0) {
        notify(CULVERT_WRITABLE);
    }
}

std::uint32_t channel::give_up_spare_credit() noexcept {
    const auto spare = std::min<std::uint64_t>(
        credit_ - std::min<std::uint64_t>(credit_, initial_window), largest_window);
    credit_ -= spare;
    return static_cast<std::uint32_t>(spare);
}

void channel::on_end() {
    input_ended_ = true;
    notify(CULVERT_READABLE);
}

void channel::on_turn() {
    in_line_ = false;
    notify(CULVERT_WRITABLE);
}

void channel::on_cut(std::string_view reason) {
    carrier_ = nullptr;
    // With both ends in, nothing is lost: the owner can still read the backlog to its end.
    if (!input_ended_ || !output_ended_) {
        failure_ = reason;
        notify(CULVERT_READABLE | CULVERT_BROKEN);
    }
}

} // namespace culvert::mux
