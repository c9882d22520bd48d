#include "outbox.hpp"

namespace culvert::mux {
namespace {

/// A batch that waits longer than this for the link is too large.
constexpr std::chrono::milliseconds longest_wait{20};

} // namespace

std::size_t outbox::batch_room() const noexcept {
    const auto used = bytes_.size() + frame::size;
    return used + express_share < batch_ ? batch_ - used : 0;
}

std::size_t outbox::express_room() const noexcept {
    return bytes_.size() + frame::size + express_share <= batch_ + express_lane ? express_share : 0;
}

void outbox::add(const frame& header) {
    // Asking for as much again makes a pile of these cost linear time.
    const auto wanted = bytes_.room() >= frame::size ? frame::size : frame::size + bytes_.size();
    header.write(bytes_.prepare(wanted).data());
    bytes_.commit(frame::size);
}

std::span<char> outbox::reserve(std::size_t payload) {
    const auto needed = frame::size + payload;
    const auto room =
        bytes_.prepare(bytes_.empty() ? std::max(needed, batch_ + express_lane) : needed);
    reserved_ = room.data();
    return room.subspan(frame::size, payload);
}

void outbox::commit(const frame& header) noexcept {
    header.write(reserved_);
    bytes_.commit(header.length > 0 ? frame::size + header.length : 0);
}

status outbox::flush(stream& to) noexcept {
    const bool was_full = batch_room() == 0;
    while (!bytes_.empty()) {
        const auto written = to.write(bytes_.bytes());
        if (written < 0) {
            blocked_since_ = blocked_since_.value_or(clock::now());
            return written;
        }
        bytes_.consume(count_of(written));
    }
    if (blocked_since_ && clock::now() - *blocked_since_ > longest_wait) {
        batch_ = std::max(batch_ / 2, smallest_batch);
    } else if (was_full) {
        batch_ = std::min(batch_ + smallest_batch, largest_batch);
    }
    blocked_since_.reset();
    return 1;
}

} // namespace culvert::mux
