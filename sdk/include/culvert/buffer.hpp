// Bytes in transit, in blocks borrowed from the host. Whatever is empty holds no memory.
#pragma once

#include <culvert/loop.hpp>

#include <cstring>
#include <list>
#include <span>

namespace culvert {

/// Contiguous bytes: filled at the back, drained from the front.
class buffer {
public:
    buffer() = default;
    buffer(const buffer&) = delete;
    buffer(buffer&& other) noexcept { swap(other); }
    buffer& operator=(const buffer&) = delete;
    buffer& operator=(buffer&& other) noexcept {
        swap(other);
        return *this;
    }
    ~buffer() { clear(); }

    [[nodiscard]] bool empty() const noexcept { return begin_ == end_; }
    [[nodiscard]] std::size_t size() const noexcept { return end_ - begin_; }
    [[nodiscard]] std::size_t room() const noexcept { return capacity_ - end_; }
    [[nodiscard]] char* data() noexcept { return block_ + begin_; }
    [[nodiscard]] std::string_view bytes() const noexcept { return {block_ + begin_, size()}; }

    /// Room for `count` more bytes, to be filled and then committed. May move the bytes held.
    [[nodiscard]] std::span<char> prepare(std::size_t count) {
        if (room() < count) {
            buffer larger;
            larger.capacity_ = size() + count;
            larger.block_ = host_loop().borrow(&larger.capacity_);
            larger.end_ = bytes().copy(larger.block_, size());
            swap(larger);
        }
        return {block_ + end_, count};
    }

    void commit(std::size_t count) noexcept {
        end_ += count;
        release_if_empty();
    }

    void append(std::string_view more) {
        commit(more.copy(prepare(more.size()).data(), more.size()));
    }

    void consume(std::size_t count) noexcept {
        begin_ += count;
        release_if_empty();
    }

    void clear() noexcept { consume(size()); }

private:
    void release_if_empty() noexcept {
        if (empty() && block_ != nullptr) {
            host_loop().give_back(std::exchange(block_, nullptr), capacity_);
            capacity_ = begin_ = end_ = 0;
        }
    }

    void swap(buffer& other) noexcept {
        std::swap(block_, other.block_);
        std::swap(capacity_, other.capacity_);
        std::swap(begin_, other.begin_);
        std::swap(end_, other.end_);
    }

    char* block_ = nullptr;
    std::size_t capacity_ = 0;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

/// Any number of bytes, in a chain of buffers: it never moves what it holds, and its memory
/// follows its size however small the pieces are.
class byte_queue {
public:
    [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }

    /// The first bytes. The queue must not be empty.
    [[nodiscard]] std::string_view front() const noexcept { return chunks_.front().bytes(); }

    void append(std::string_view more) {
        while (!more.empty()) {
            if (chunks_.empty() || chunks_.back().room() == 0) {
                std::ignore =
                    chunks_.emplace_back().prepare(std::min(size_ + more.size(), largest_chunk));
            }
            const auto piece = more.substr(0, chunks_.back().room());
            chunks_.back().append(piece);
            size_ += piece.size();
            more.remove_prefix(piece.size());
        }
    }

    /// Drops up to all of `front()`.
    void consume(std::size_t count) noexcept {
        size_ -= count;
        chunks_.front().consume(count);
        if (chunks_.front().empty()) {
            chunks_.pop_front();
        }
    }

private:
    static constexpr std::size_t largest_chunk = 128 << 10;

    std::list<buffer> chunks_;
    std::size_t size_ = 0;
};

} // namespace culvert
