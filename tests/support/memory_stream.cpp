#include "support/memory_stream.hpp"

#include "io/timer.hpp"

#include <culvert/stream_base.hpp>

#include <atomic>
#include <limits>

namespace culvert::test {
namespace {

std::atomic<std::size_t> memory_stream_count = 0;

class memory_stream final : public stream_base<memory_stream> {
public:
    explicit memory_stream(stream_shape shape) : shape_(std::move(shape)), offered_(*ops) {
        if (!shape_.lends_bytes) {
            offered_.peek = nullptr;
            offered_.consume = nullptr;
        }
        if (!shape_.lends_room) {
            offered_.reserve = nullptr;
            offered_.commit = nullptr;
        }
        ops = &offered_;
        ++memory_stream_count;
    }

    void connect(memory_stream& other) noexcept {
        other_ = &other;
        other.other_ = this;
    }

    status peek(std::string_view& lent) {
        if (inbox_.empty()) {
            if (cut_) {
                return CULVERT_FAILED;
            }
            return input_ended_ ? CULVERT_END : wait_for(CULVERT_READABLE);
        }
        if (piece_left_ == 0) {
            piece_left_ = shape_.splits[++piece_ % shape_.splits.size()];
            pending_ |= CULVERT_READABLE;
            wake_.defer();
            return CULVERT_AGAIN;
        }
        lent = std::string_view(inbox_).substr(0, piece_left_);
        return status_of(lent.size());
    }

    void consume(std::size_t count) {
        inbox_.erase(0, count);
        piece_left_ -= count;
        wake_other(CULVERT_WRITABLE);
    }

    status reserve(std::span<char>& lent) {
        if (cut_) {
            return CULVERT_FAILED;
        }
        room_.resize(shape_.capacity - (other_ != nullptr ? other_->inbox_.size() : 0));
        lent = room_;
        return room_.empty() ? wait_for(CULVERT_WRITABLE) : status_of(room_.size());
    }

    /// Like a lingering socket, an end that has finished swallows what still comes.
    void commit(std::size_t count) {
        if (other_ != nullptr && count > 0) {
            other_->inbox_.append(room_, 0, count);
            wake_other(CULVERT_READABLE);
        }
    }

    void shutdown() {
        if (other_ != nullptr) {
            other_->input_ended_ = true;
            wake_other(CULVERT_READABLE);
        }
    }

    void close(culvert_ending ending) {
        if (other_ != nullptr) {
            other_->other_ = nullptr;
            other_->input_ended_ = true;
            other_->cut_ = ending == CULVERT_RESET;
            other_->awaited_ |= other_->cut_ ? std::uint32_t{CULVERT_BROKEN} : 0U;
            wake_other(other_->awaited_);
        }
        --memory_stream_count;
        delete this;
    }

    [[nodiscard]] std::size_t fact(culvert_fact which, std::span<char> into) const {
        switch (which) {
        case CULVERT_FACT_FAILURE:
            return cut_ ? answer(into, memory_stream_cut) : 0;
        case CULVERT_FACT_PEER_ADDRESS:
            return answer_with(into, parse_ip("192.0.2.1", 1000).value_or(address{}));
        case CULVERT_FACT_LOCAL_ADDRESS:
            return answer_with(into, parse_ip("192.0.2.2", 2000).value_or(address{}));
        default:
            return 0;
        }
    }

private:
    status wait_for(std::uint32_t event) noexcept {
        awaited_ |= event;
        return CULVERT_AGAIN;
    }

    void wake_other(std::uint32_t events) {
        if (other_ != nullptr && (events & other_->awaited_) != 0) {
            other_->pending_ |= events & other_->awaited_;
            other_->awaited_ &= ~events;
            other_->wake_.defer();
        }
    }

    void wake() { notify(std::exchange(pending_, 0)); }

    stream_shape shape_;
    culvert_stream_ops offered_;
    memory_stream* other_ = nullptr;
    std::string inbox_;
    std::string room_;
    std::size_t piece_ = 0;
    std::size_t piece_left_ =
        shape_.splits.empty() ? std::numeric_limits<std::size_t>::max() : shape_.splits.front();
    std::uint32_t awaited_ = 0;
    std::uint32_t pending_ = 0;
    bool input_ended_ = false;
    bool cut_ = false;
    io::timer wake_{bind<&memory_stream::wake>(this)};
};

} // namespace

stream_pair memory_pair(const stream_shape& shape) {
    auto* near = new memory_stream(shape);
    auto* far = new memory_stream({.capacity = shape.capacity});
    near->connect(*far);
    return {stream(near), stream(far)};
}

stream_shape split_at(std::size_t offset) {
    return {.splits = {offset, std::numeric_limits<std::size_t>::max()}};
}

std::size_t open_memory_streams() noexcept {
    return memory_stream_count;
}

} // namespace culvert::test
