// What has come for a stream and its reader has not taken. It comes a packet at a time, and is
// gathered so that the reader gets a whole batch in one piece.
#pragma once

#include <culvert/buffer.hpp>

namespace culvert::quic {

class receive_queue {
public:
    static constexpr std::size_t largest_piece = 256 << 10;

    [[nodiscard]] std::size_t size() const noexcept { return first_.size() + rest_.size(); }

    /// Empty if the queue is.
    [[nodiscard]] std::string_view front() const noexcept {
        return first_.empty() && !rest_.empty() ? rest_.front() : first_.bytes();
    }

    void append(std::string_view more) {
        if (more.empty()) {
            return;
        }
        if (!rest_.empty() || gathered_ + more.size() > largest_piece) {
            rest_.append(more);
            return;
        }
        if (first_.empty()) {
            std::ignore = first_.prepare(std::max(usual_size_, more.size()));
        }
        first_.append(more);
        gathered_ += more.size();
    }

    /// Drops up to all of `front()`.
    void consume(std::size_t count) noexcept {
        if (first_.empty()) {
            rest_.consume(count);
            return;
        }
        first_.consume(count);
        if (first_.empty()) {
            usual_size_ = std::max(std::exchange(gathered_, 0), usual_size_ / 2);
        }
    }

private:
    buffer first_;
    byte_queue rest_;
    std::size_t gathered_ = 0; ///< All that `first_` has held since it was empty.
    std::size_t usual_size_ = 0;
};

} // namespace culvert::quic
