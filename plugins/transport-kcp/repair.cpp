#include "repair.hpp"

#include <isa-l/erasure_code.h>

#include <vector>

namespace kcp {
namespace {

constexpr std::uint16_t data_kind = 0xf1;
constexpr std::uint16_t parity_kind = 0xf2;
constexpr std::size_t group_size = data_shards + parity_shards;
constexpr std::uint32_t serial_wrap = UINT32_MAX / group_size * group_size;

using matrix_row = std::array<unsigned char, data_shards>;

/// What each shard of parity is made of, in GF(2^8).
constexpr std::array<matrix_row, parity_shards> parity_rows{{
    {0x81, 0x96, 0xaf, 0xb8, 0xd2, 0xc4, 0xfe, 0xe8, 0x03, 0x02},
    {0x96, 0x81, 0xb8, 0xaf, 0xc4, 0xd2, 0xe8, 0xfe, 0x02, 0x03},
    {0xbf, 0xd6, 0x62, 0x0a, 0x06, 0x6f, 0xdf, 0xb7, 0x05, 0x04},
}};

unsigned char* raw(void* bytes) noexcept {
    return static_cast<unsigned char*>(bytes);
}

/// ISA-L's form of some rows.
template <std::size_t Rows>
auto tables_for(std::array<matrix_row, Rows> rows) noexcept {
    std::array<unsigned char, 32 * data_shards * Rows> tables{};
    ec_init_tables(data_shards, Rows, raw(rows.data()), tables.data());
    return tables;
}

matrix_row row_of(std::size_t index) noexcept {
    if (index >= data_shards) {
        return parity_rows.at(index - data_shards);
    }
    matrix_row itself{};
    itself.at(index) = 1;
    return itself;
}

std::uint16_t kind_of(std::string_view datagram) noexcept {
    const bool fits = datagram.size() >= repair_header_size && datagram.size() <= largest_packet;
    return fits ? culvert::load_little<std::uint16_t>(datagram.data() + 4) : 0;
}

std::string_view segments_in_shard(std::string_view shard) noexcept {
    const std::size_t size = culvert::load_little<std::uint16_t>(shard.data());
    return size >= 2 && size <= shard.size() ? shard.substr(2, size - 2) : std::string_view();
}

} // namespace

std::string_view segments_in(std::string_view datagram) noexcept {
    switch (kind_of(datagram)) {
    case data_kind:
        return segments_in_shard(datagram.substr(shard_offset));
    case parity_kind:
        return {};
    default:
        return datagram;
    }
}

bool parity_maker::add(std::span<char> packet) {
    static auto tables = tables_for(parity_rows);
    if (!group_) {
        group_ = std::make_unique<group>();
    }
    const auto shard = packet.subspan(shard_offset);
    const auto index = serial_ % group_size;
    write_header(packet.data(), data_kind);
    culvert::store_little<std::uint16_t>(shard.data(), static_cast<std::uint16_t>(shard.size()));
    std::array<unsigned char*, parity_shards> sums{};
    std::ranges::transform(group_->packets, sums.begin(),
                           [](auto& each) { return raw(&each[shard_offset]); });
    ec_encode_data_update(static_cast<int>(shard.size()), data_shards, parity_shards,
                          static_cast<int>(index), tables.data(), raw(shard.data()), sums.data());
    group_->longest = std::max(group_->longest, packet.size());
    return index + 1 == data_shards;
}

void parity_maker::finish(const std::function<void(std::string_view)>& send) {
    const auto complete = std::move(group_);
    for (auto& packet : complete->packets) {
        write_header(packet.data(), parity_kind);
        send({packet.data(), complete->longest});
    }
}

void parity_maker::write_header(char* packet, std::uint16_t kind) noexcept {
    culvert::store_little<std::uint32_t>(packet, serial_);
    culvert::store_little<std::uint16_t>(packet + 4, kind);
    serial_ = (serial_ + 1) % serial_wrap;
}

repairer::shard& repairer::slot(std::int64_t serial) noexcept {
    return (*recent_)[static_cast<std::size_t>(serial) % recent_->size()];
}

void repairer::add(std::string_view datagram,
                   const std::function<void(std::string_view)>& on_rebuilt) {
    const auto kind = kind_of(datagram);
    if (kind != data_kind && kind != parity_kind) {
        return;
    }
    if (!recent_) {
        recent_ = std::make_unique<decltype(recent_)::element_type>();
    }
    const std::int64_t serial = culvert::load_little<std::uint32_t>(datagram.data());
    auto& kept = slot(serial);
    kept.serial = serial;
    kept.is_parity = kind == parity_kind;
    kept.bytes = datagram.substr(shard_offset);
    if (!kept.is_parity) {
        return;
    }
    // A guess would make wrong bytes that look right.
    int candidates = 0;
    std::int64_t start = 0;
    for (auto each = serial - std::ssize(parity_rows) + 1; each <= serial; ++each) {
        if (could_start_parity(each)) {
            ++candidates;
            start = each;
        }
    }
    if (candidates == 1) {
        rebuild(start - std::int64_t{data_shards}, kept.bytes.size(), on_rebuilt);
    }
}

bool repairer::could_start_parity(std::int64_t serial) noexcept {
    for (auto offset = -std::int64_t{data_shards}; offset < 2 * std::ssize(parity_rows); ++offset) {
        const auto& seen = slot(serial + offset);
        const bool expects_parity = offset >= 0 && offset < std::ssize(parity_rows);
        if (seen.serial == serial + offset && seen.is_parity != expects_parity) {
            return false;
        }
    }
    return true;
}

void repairer::rebuild(std::int64_t first, std::size_t length,
                       const std::function<void(std::string_view)>& on_rebuilt) {
    std::array<matrix_row, data_shards> rows{};
    std::array<std::string*, data_shards> present{};
    std::size_t count = 0;
    std::vector<std::size_t> missing;
    for (std::size_t index = 0; index < group_size && count < data_shards; ++index) {
        const auto serial = first + static_cast<std::int64_t>(index);
        if (auto& seen = slot(serial); seen.serial == serial) {
            rows.at(count) = row_of(index);
            present.at(count++) = &seen.bytes;
        } else if (index < data_shards) {
            missing.push_back(index);
        }
    }
    std::array<matrix_row, data_shards> inverse{};
    if (missing.empty() || count < data_shards ||
        gf_invert_matrix(raw(rows.data()), raw(inverse.data()), data_shards) != 0) {
        return;
    }
    std::array<unsigned char*, data_shards> sources{};
    std::ranges::transform(present, sources.begin(), [&](std::string* bytes) {
        bytes->resize(std::max(bytes->size(), length));
        return raw(bytes->data());
    });
    for (const auto index : missing) {
        const auto serial = first + static_cast<std::int64_t>(index);
        auto& made = slot(serial) = {.serial = serial, .bytes = std::string(length, '\0')};
        auto tables = tables_for(std::array<matrix_row, 1>{inverse.at(index)});
        auto* target = raw(made.bytes.data());
        ec_encode_data(static_cast<int>(length), data_shards, 1, tables.data(), sources.data(),
                       &target);
        on_rebuilt(segments_in_shard(made.bytes));
    }
}

} // namespace kcp
