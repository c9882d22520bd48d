// Reed-Solomon repair, as kcp-go does it: after ten packets of data come three of parity, and any
// ten of the thirteen give back the rest.
//
// Such a packet starts with a serial number and its kind, and the rest is its shard. A shard of
// data is its own length and then segments. Packets of bare segments may come in between.
#pragma once

#include "segment.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace kcp {

inline constexpr std::size_t data_shards = 10;
inline constexpr std::size_t parity_shards = 3;
inline constexpr std::size_t shard_offset = 6;
inline constexpr std::size_t repair_header_size = shard_offset + 2;

/// What a datagram holds: nothing for parity, or if it is malformed.
[[nodiscard]] std::string_view segments_in(std::string_view datagram) noexcept;

class parity_maker {
public:
    /// Some packets are waiting for their parity.
    [[nodiscard]] bool is_open() const noexcept { return group_ != nullptr; }

    /// Fills in the first `repair_header_size` bytes. True if that completes the group.
    bool add(std::span<char> packet);

    /// Hands out the packets of parity for a complete group.
    void finish(const std::function<void(std::string_view)>& send);

private:
    struct group {
        std::array<std::array<char, repair_header_size + packet_size>, parity_shards> packets{};
        std::size_t longest = 0;
    };

    void write_header(char* packet, std::uint16_t kind) noexcept;

    std::unique_ptr<group> group_;
    std::uint32_t serial_ = 0;
};

/// kcp-go numbers its groups out of step after a pause, so a serial number does not tell where a
/// group starts. The packets of parity do.
class repairer {
public:
    /// For every datagram. Hands out the segments of each packet that it lets be rebuilt.
    void add(std::string_view datagram, const std::function<void(std::string_view)>& on_rebuilt);

    /// Frees the memory of a connection that is idle.
    void forget() noexcept { recent_.reset(); }

private:
    struct shard {
        std::int64_t serial = INT64_MIN;
        bool is_parity = false;
        std::string bytes;
    };

    [[nodiscard]] shard& slot(std::int64_t serial) noexcept;
    [[nodiscard]] bool could_start_parity(std::int64_t serial) noexcept;
    void rebuild(std::int64_t first, std::size_t length,
                 const std::function<void(std::string_view)>& on_rebuilt);

    std::unique_ptr<std::array<shard, 32>> recent_;
};

} // namespace kcp
