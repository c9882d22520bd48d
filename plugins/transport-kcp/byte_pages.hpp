// A stretch of a stream's bytes, found by their offsets in it. Empty, it holds no pages.
#pragma once

#include <culvert/loop.hpp>

#include <cstring>
#include <deque>

namespace kcp {

class byte_pages : culvert::pinned {
public:
    byte_pages() = default;
    ~byte_pages() { drop_before(end_); }

    [[nodiscard]] std::uint64_t begin() const noexcept { return begin_; }
    [[nodiscard]] std::uint64_t end() const noexcept { return end_; }
    [[nodiscard]] std::size_t size() const noexcept { return end_ - begin_; }

    /// The bytes from `offset` to the end of their page.
    [[nodiscard]] std::string_view at(std::uint64_t offset) const noexcept {
        const auto within = (offset - origin_) % page_size;
        return {pages_[(offset - origin_) / page_size] + within,
                std::min(page_size - within, end_ - offset)};
    }

    void copy(std::uint64_t offset, std::size_t count, char* to) const noexcept {
        for (std::size_t done = 0; done < count;) {
            done += at(offset + done).copy(to + done, count - done);
        }
    }

    void append(std::string_view more) {
        while (!more.empty()) {
            const auto within = (end_ - origin_) % page_size;
            if (within == 0) {
                auto size = page_size;
                pages_.push_back(culvert::host_loop().borrow(&size));
            }
            const auto count = more.copy(pages_.back() + within, page_size - within);
            more.remove_prefix(count);
            end_ += count;
        }
    }

    void drop_before(std::uint64_t offset) noexcept {
        begin_ = offset;
        while (!pages_.empty() && (begin_ == end_ || begin_ >= origin_ + page_size)) {
            culvert::host_loop().give_back(pages_.front(), page_size);
            pages_.pop_front();
            origin_ = std::min(origin_ + page_size, end_);
        }
    }

private:
    static constexpr std::size_t page_size = 32 << 10; ///< A size that the host's pool has.

    std::deque<char*> pages_;
    std::uint64_t origin_ = 0; ///< The offset of the first page.
    std::uint64_t begin_ = 0;
    std::uint64_t end_ = 0;
};

} // namespace kcp
