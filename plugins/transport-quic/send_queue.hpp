// What a stream has written and the peer has not acknowledged. ngtcp2 points into it to send a
// packet again, so the bytes never move.
#pragma once

#include <culvert/buffer.hpp>

#include <vector>

namespace culvert::quic {

class send_queue {
public:
    [[nodiscard]] std::size_t size() const noexcept { return size_; }
    [[nodiscard]] std::size_t unsent() const noexcept { return unsent_; }

    /// Room for at least one byte. Blocks grow while the writer fills them: a small message holds
    /// a small one until it is acknowledged, and a transfer is read in large pieces.
    [[nodiscard]] std::span<char> reserve(std::size_t most) {
        if (blocks_.empty() || blocks_.back().room() == 0) {
            std::ignore = blocks_.emplace_back().prepare(std::min(block_size_, most));
        }
        auto& last = blocks_.back();
        lent_ = std::min(last.room(), most);
        return last.prepare(lent_);
    }

    void commit(std::size_t count) noexcept {
        auto& last = blocks_.back();
        if (count == lent_ && last.room() == count) {
            block_size_ = std::min(block_size_ * growth, largest_block);
        } else if (size_ == 0 && count > 0 && count < block_size_ / growth) {
            block_size_ = std::max(block_size_ / 2, smallest_block);
        }
        last.commit(count);
        size_ += count;
        unsent_ += count;
        if (last.empty()) {
            blocks_.pop_back();
        }
    }

    /// The first unsent bytes: the rest of one block, and the next. Either may be empty.
    [[nodiscard]] std::array<std::string_view, 2> next() const noexcept {
        std::array<std::string_view, 2> pieces;
        auto left = unsent_;
        for (auto block = blocks_.rbegin(); left > 0; ++block) {
            const auto count = std::min(left, block->size());
            pieces = {block->bytes().substr(block->size() - count), pieces[0]};
            left -= count;
        }
        return pieces;
    }

    void on_sent(std::size_t count) noexcept { unsent_ -= count; }

    void on_acknowledged(std::size_t count) noexcept {
        size_ -= count;
        auto first = blocks_.begin();
        while (count > 0) {
            const auto part = std::min(count, first->size());
            first->consume(part);
            count -= part;
            first += first->empty() ? 1 : 0;
        }
        blocks_.erase(blocks_.begin(), first);
    }

private:
    static constexpr std::size_t smallest_block = 2 << 10;
    static constexpr std::size_t largest_block = 128 << 10;
    static constexpr std::size_t growth = 8;

    std::vector<buffer> blocks_;
    std::size_t size_ = 0;
    std::size_t unsent_ = 0;
    std::size_t lent_ = 0;
    std::size_t block_size_ = smallest_block;
};

} // namespace culvert::quic
