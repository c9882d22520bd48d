#include "support/talker.hpp"

namespace culvert::test {

talker::talker(stream driven) : line_(std::move(driven)) {
    line_.on_ready(bind<&talker::on_ready>(this));
    next_turn_.defer();
}

void talker::send(std::string_view bytes) {
    outgoing_ += bytes;
    next_turn_.defer();
}

void talker::shutdown() {
    shutdown_due_ = true;
    next_turn_.defer();
}

void talker::resume_reading() {
    reading_ = true;
    next_turn_.defer();
}

void talker::on_ready(std::uint32_t events) {
    if ((events & CULVERT_BROKEN) != 0) {
        cut_ = true;
        events |= CULVERT_READABLE;
    }
    worth_trying_ |= events;
    work();
}

void talker::work() {
    if (!line_) {
        return;
    }
    if (!connected_) {
        const auto result = line_.handshake();
        connected_ = result > 0;
        cut_ = cut_ || result == CULVERT_FAILED;
    }
    if (connected_) {
        write();
        read();
    }
}

void talker::write() {
    while (sent_ < outgoing_.size() && (worth_trying_ & CULVERT_WRITABLE) != 0) {
        const auto result = line_.write(std::string_view(outgoing_).substr(sent_));
        sent_ += count_of(result);
        cut_ = cut_ || result == CULVERT_FAILED;
        if (result <= 0) {
            worth_trying_ &= ~std::uint32_t{CULVERT_WRITABLE};
        }
    }
    if (sent_ == outgoing_.size() && std::exchange(shutdown_due_, false)) {
        line_.shutdown();
    }
}

void talker::read() {
    std::array<char, 20'000> piece; // NOLINT(*-member-init): `read` fills it.
    while (reading_ && !ended_ && (worth_trying_ & CULVERT_READABLE) != 0) {
        const auto result = line_.read(piece);
        received_.append(piece.data(), count_of(result));
        ended_ = result == CULVERT_END;
        cut_ = cut_ || result == CULVERT_FAILED;
        if (result <= 0) {
            worth_trying_ &= ~std::uint32_t{CULVERT_READABLE};
        }
    }
}

} // namespace culvert::test
