// Connections in memory. Like sockets, they push back when full and tell an end from a reset.
#pragma once

#include <culvert/stream_base.hpp>
#include <culvert/test/loop.hpp>

namespace culvert::test {

struct connection_options {
    std::string source_ip = "192.0.2.1"; ///< Where the accepting end sees it come from.
    std::size_t capacity = 64 << 10;     ///< Unread bytes that each direction holds.
};

struct connection {
    stream dialed;
    stream accepted;
};

class memory_stream final : public stream_base<memory_stream> {
public:
    [[nodiscard]] static connection connect(std::uint16_t port = 0,
                                            const connection_options& options = {}) {
        const auto source = parse_ip(options.source_ip, 49152);
        const auto destination = parse_ip("127.0.0.1", port);
        if (!source || !destination) {
            throw failure("not an IP address: " + options.source_ip);
        }
        auto* dialed = new memory_stream(*source, *destination, options.capacity);
        auto* accepted = new memory_stream(*destination, *source, options.capacity);
        dialed->other_ = accepted;
        accepted->other_ = dialed;
        return {stream(dialed), stream(accepted)};
    }

    status peek(std::string_view& lent) noexcept {
        if (cut_) {
            return CULVERT_FAILED;
        }
        lent = unread_;
        return lent.empty() && !ended_ ? CULVERT_AGAIN : status_of(lent.size());
    }

    void consume(std::size_t count) {
        unread_.erase(0, count);
        wake_other(CULVERT_WRITABLE);
    }

    status write(std::string_view data) {
        if (other_ == nullptr || other_->ended_) {
            return CULVERT_FAILED;
        }
        data = data.substr(0, capacity_ - other_->unread_.size());
        if (data.empty()) {
            return CULVERT_AGAIN;
        }
        other_->unread_ += data;
        wake_other(CULVERT_READABLE);
        return status_of(data.size());
    }

    void shutdown() {
        if (other_ != nullptr) {
            other_->ended_ = true;
            wake_other(CULVERT_READABLE);
        }
    }

    void close(culvert_ending ending) {
        if (other_ != nullptr) {
            other_->ended_ = true;
            other_->cut_ = ending == CULVERT_RESET;
            other_->other_ = nullptr;
            wake_other(CULVERT_READABLE | CULVERT_WRITABLE | (other_->cut_ ? CULVERT_BROKEN : 0));
        }
        delete this;
    }

    [[nodiscard]] std::size_t fact(culvert_fact which, std::span<char> into) const noexcept {
        switch (which) {
        case CULVERT_FACT_FAILURE:
            return other_ == nullptr ? answer(into, "the peer has gone") : 0;
        case CULVERT_FACT_PEER_ADDRESS:
            return answer_with(into, peer_);
        case CULVERT_FACT_LOCAL_ADDRESS:
            return answer_with(into, local_);
        default:
            return 0;
        }
    }

private:
    memory_stream(address local, address peer, std::size_t capacity)
        : local_(local), peer_(peer), capacity_(capacity) {}

    void wake_other(std::uint32_t events) {
        if (auto* woken = other_) {
            woken->events_ |= events;
            woken->waking_ = loop::current().schedule(
                {}, [woken] { woken->notify(std::exchange(woken->events_, 0)); });
        }
    }

    address local_;
    address peer_;
    std::size_t capacity_;
    memory_stream* other_ = nullptr;
    std::string unread_;
    bool ended_ = false;
    bool cut_ = false;
    std::uint32_t events_ = 0;
    handle waking_;
};

} // namespace culvert::test
