#include "repair.hpp"

#include <isa-l/erasure_code.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace culvert::quic {
namespace {

/// Other datagrams end with a random tag. One in four billion has this, and counts as lost.
constexpr std::array<char, 4> repair_mark{'\xc5', '\x1e', '\x7a', '\xb3'};

/// Shows where a rebuilt packet ends, as shorter ones are summed with zeros behind them.
constexpr char packet_end = 1;

/// The sizes from which a group gets one more packet of parity.
constexpr std::array<std::size_t, most_parity> parity_steps{5, 13, 29, 45};

struct trailer {
    std::uint8_t group = 0;
    std::uint8_t index = 0;
    std::uint8_t group_size = 0;
    std::array<char, 4> mark = repair_mark;

    static trailer of(std::string_view datagram) noexcept {
        trailer read;
        std::memcpy(&read, &datagram[datagram.size() - sizeof read], sizeof read);
        return read;
    }
};
static_assert(sizeof packet_end + sizeof(trailer) == repair_overhead);

/// ISA-L takes no pointer to const.
unsigned char* raw(const void* bytes) noexcept {
    return static_cast<unsigned char*>(const_cast<void*>(bytes));
}

/// Each square part of a Cauchy matrix has an inverse, so any rows repair as many packets.
unsigned char weight(std::size_t row, std::size_t index) noexcept {
    return gf_inv(static_cast<unsigned char>((largest_group + row) ^ index));
}

constexpr std::size_t table_size = 32;

void add_to(parity_sums& sums, std::size_t index, std::string_view shard) noexcept {
    static const auto tables = [] {
        std::array<unsigned char, most_parity * largest_group> weights{};
        for (std::size_t place = 0; place < weights.size(); ++place) {
            weights[place] = weight(place / largest_group, place % largest_group);
        }
        std::array<unsigned char, table_size * weights.size()> made{};
        ec_init_tables(largest_group, most_parity, weights.data(), made.data());
        return made;
    }();
    std::array<unsigned char*, most_parity> targets{};
    std::ranges::transform(sums, targets.begin(), [](auto& each) { return raw(each.data()); });
    ec_encode_data_update(static_cast<int>(shard.size()), largest_group, most_parity,
                          static_cast<int>(index), raw(tables.data()), raw(shard.data()),
                          targets.data());
}

std::string_view packet_in(std::string_view shard) noexcept {
    const auto end = shard.find_last_not_of('\0');
    return shard.substr(0, end == std::string_view::npos ? 0 : end);
}

} // namespace

void parity_maker::add(std::span<char> datagram) {
    if (!sums_) {
        sums_ = std::make_unique<parity_sums>();
    }
    const auto shard = datagram.first(datagram.size() - sizeof(trailer));
    const trailer place{.group = group_, .index = size_++};
    shard.back() = packet_end;
    std::memcpy(&datagram[shard.size()], &place, sizeof place);
    add_to(*sums_, place.index, {shard.data(), shard.size()});
    longest_ = std::max(longest_, shard.size());
}

void parity_maker::finish(const packet_handler& send) {
    for (std::uint8_t row = 0; row < most_parity && size_ >= parity_steps[row]; ++row) {
        auto& sum = (*sums_)[row];
        const trailer place{.group = group_, .index = row, .group_size = size_};
        std::memcpy(&sum[longest_], &place, sizeof place);
        send({sum.data(), longest_ + sizeof place});
    }
    sums_.reset();
    longest_ = size_ = 0;
    ++group_;
}

bool repairer::is_in_a_group(std::string_view datagram) noexcept {
    return datagram.size() > repair_overhead && datagram.size() <= largest_in_group &&
           datagram.ends_with({repair_mark.data(), repair_mark.size()});
}

void repairer::add(std::string_view datagram, const packet_handler& deliver) {
    const auto place = trailer::of(datagram);
    const auto shard = datagram.substr(0, datagram.size() - sizeof place);
    const bool is_parity = place.group_size != 0;
    if (!is_parity) {
        deliver(packet_in(shard));
    }
    const bool is_late = open_ && static_cast<std::uint8_t>(place.group + 1) == open_->number;
    if (is_late || place.group_size > largest_group ||
        place.index >= (is_parity ? most_parity : largest_group)) {
        return;
    }
    if (!open_ || open_->number != place.group) {
        open_ = std::make_unique<group>(group{.number = place.group});
    }
    if (is_parity && !open_->rows[place.index]) {
        open_->rows.set(place.index);
        open_->size = place.group_size;
        open_->length = shard.size();
        auto& sum = open_->sums[place.index];
        std::ranges::transform(shard, sum, sum.begin(), std::bit_xor());
    } else if (!is_parity && !open_->packets[place.index]) {
        open_->packets.set(place.index);
        add_to(open_->sums, place.index, shard);
    }
    rebuild(deliver);
}

/// What is left in each row that has arrived is a sum of the missing packets alone.
void repairer::rebuild(const packet_handler& deliver) {
    std::vector<std::size_t> missing;
    for (std::size_t index = 0; index < open_->size; ++index) {
        if (!open_->packets[index]) {
            missing.push_back(index);
        }
    }
    if (missing.empty() || missing.size() > open_->rows.count()) {
        return;
    }
    std::vector<unsigned char> weights;
    std::vector<unsigned char*> remainders;
    for (std::size_t row = 0; remainders.size() < missing.size(); ++row) {
        if (open_->rows[row]) {
            remainders.push_back(raw(open_->sums[row].data()));
            for (const auto index : missing) {
                weights.push_back(weight(row, index));
            }
        }
    }
    const auto count = static_cast<int>(missing.size());
    std::vector<unsigned char> inverse(weights.size());
    std::vector<unsigned char> tables(table_size * weights.size());
    gf_invert_matrix(weights.data(), inverse.data(), count);
    ec_init_tables(count, count, inverse.data(), tables.data());

    open_->packets.set();
    for (std::size_t each = 0; each < missing.size(); ++each) {
        parity_sums::value_type shard{};
        auto* target = raw(shard.data());
        ec_encode_data(static_cast<int>(open_->length), count, 1,
                       &tables[each * missing.size() * table_size], remainders.data(), &target);
        deliver(packet_in({shard.data(), open_->length}));
    }
}

} // namespace culvert::quic
