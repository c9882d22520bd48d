#include "frames.hpp"

#include <culvert/endian.hpp>

#include <cstring>
#include <utility>

namespace culvert::websocket {
namespace {

constexpr unsigned final_bit = 0x80;
constexpr unsigned reserved_bits = 0x70;
constexpr unsigned opcode_bits = 0x0f;
constexpr unsigned mask_bit = 0x80;
constexpr unsigned length_bits = 0x7f;

constexpr unsigned longest_short_length = 125;
constexpr unsigned length_in_16_bits = 126;
constexpr unsigned length_in_64_bits = 127;

/// One vector register on x86-64 and on ARM.
using mask_block = std::uint32_t __attribute__((vector_size(16)));

unsigned bits_of(char byte, unsigned which) noexcept {
    return static_cast<unsigned char>(byte) & which;
}

} // namespace

void copy_masked(char* to, std::string_view from, const std::optional<mask_key>& key) noexcept {
    if (!key) {
        if (to != from.data() && !from.empty()) {
            std::memmove(to, from.data(), from.size());
        }
        return;
    }
    const auto word = std::bit_cast<std::uint32_t>(*key);
    const mask_block pattern{word, word, word, word};
    std::size_t done = 0;
#pragma GCC unroll 4
    for (; done < from.size() / sizeof pattern * sizeof pattern; done += sizeof pattern) {
        mask_block block{};
        std::memcpy(&block, &from[done], sizeof block);
        block ^= pattern;
        std::memcpy(to + done, &block, sizeof block);
    }
    for (; done < from.size(); ++done) {
        to[done] = static_cast<char>(from[done] ^ (*key)[done % key->size()]);
    }
}

frame_header::frame_header(opcode kind, std::uint64_t payload,
                           const std::optional<mask_key>& key) noexcept {
    auto length = static_cast<unsigned>(payload);
    if (payload > UINT16_MAX) {
        length = length_in_64_bits;
        store_big<std::uint64_t>(&bytes_[size_], payload);
        size_ += sizeof(std::uint64_t);
    } else if (payload > longest_short_length) {
        length = length_in_16_bits;
        store_big<std::uint16_t>(&bytes_[size_], static_cast<std::uint16_t>(payload));
        size_ += sizeof(std::uint16_t);
    }
    bytes_[0] = static_cast<char>(final_bit | static_cast<unsigned>(kind));
    bytes_[1] = static_cast<char>(key ? mask_bit | length : length);
    if (key) {
        std::ranges::copy(*key, &bytes_[size_]);
        size_ += key->size();
    }
}

std::size_t decoder::decode(std::span<char> bytes) {
    std::string_view rest(bytes.data(), bytes.size());
    std::size_t produced = 0;
    while (!rest.empty() && !ended_) {
        if (left_ == 0) {
            take_header(rest);
            continue;
        }
        const auto piece = rest.substr(0, std::min<std::uint64_t>(left_, rest.size()));
        rest.remove_prefix(piece.size());
        if (in_control_frame()) {
            take_payload(&control_[control_.size() - left_], piece);
        } else {
            take_payload(&bytes[produced], piece);
            produced += piece.size();
        }
        if (left_ == 0) {
            end_frame();
        }
    }
    return produced;
}

std::optional<std::string> decoder::take_ping() noexcept {
    return std::exchange(ping_, std::nullopt);
}

/// As far as the bytes held can tell.
std::size_t decoder::header_size() const noexcept {
    if (header_held_ < 2) {
        return 2;
    }
    const std::size_t but_length = bits_of(header_[1], mask_bit) != 0 ? 2 + sizeof(mask_key) : 2;
    switch (bits_of(header_[1], length_bits)) {
    case length_in_16_bits:
        return but_length + sizeof(std::uint16_t);
    case length_in_64_bits:
        return but_length + sizeof(std::uint64_t);
    default:
        return but_length;
    }
}

void decoder::take_header(std::string_view& rest) {
    const auto count = rest.copy(&header_[header_held_], header_size() - header_held_);
    rest.remove_prefix(count);
    header_held_ += count;
    if (header_held_ == header_size()) {
        begin_frame();
        header_held_ = 0;
    }
}

void decoder::begin_frame() {
    kind_ = static_cast<opcode>(bits_of(header_[0], opcode_bits));
    left_ = bits_of(header_[1], length_bits);
    if (left_ == length_in_16_bits) {
        left_ = load_big<std::uint16_t>(&header_[2]);
    } else if (left_ == length_in_64_bits) {
        left_ = load_big<std::uint64_t>(&header_[2]);
    }
    const bool is_known = kind_ <= opcode::binary || (in_control_frame() && kind_ <= opcode::pong);
    if (!is_known || bits_of(header_[0], reserved_bits) != 0) {
        end("a frame of an unknown kind");
    } else if ((bits_of(header_[1], mask_bit) != 0) != expects_masks_) {
        end(expects_masks_ ? "a client's frame without a mask" : "a server's frame with a mask");
    } else if (in_control_frame() &&
               (left_ > longest_short_length || bits_of(header_[0], final_bit) == 0)) {
        end("a control frame that is long or in fragments");
    }
    if (ended_) {
        return;
    }
    if (expects_masks_) {
        std::copy_n(&header_[header_held_ - sizeof(mask_key)], sizeof(mask_key),
                    key_.emplace().begin());
    }
    if (in_control_frame()) {
        control_.resize(left_);
    }
    if (left_ == 0) {
        end_frame();
    }
}

void decoder::take_payload(char* to, std::string_view piece) noexcept {
    copy_masked(to, piece, key_);
    left_ -= piece.size();
    if (key_ && left_ > 0) {
        std::ranges::rotate(*key_, key_->begin() + (piece.size() % key_->size()));
    }
}

void decoder::end_frame() {
    if (kind_ == opcode::ping) {
        ping_ = control_;
    } else if (kind_ == opcode::close &&
               (control_.empty() || control_.starts_with(normal_closure))) {
        end({});
    } else if (kind_ == opcode::close) {
        control_.resize(sizeof(std::uint16_t));
        end("closed with status " + std::to_string(load_big<std::uint16_t>(control_.data())));
    }
}

void decoder::end(std::string fault) {
    ended_ = true;
    fault_ = std::move(fault);
}

} // namespace culvert::websocket
