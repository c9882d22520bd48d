// A TUN device in the calling thread's network namespace. Errors are thrown.
#pragma once

#include <cstddef>
#include <span>

namespace culvert::emulation {

/// Lasts as long as the process.
class device {
public:
    /// With `takes_bursts`, up to 64 KiB of one flow's packets may come as one, which saves most
    /// of the emulator's work.
    device(const char* own_address, const char* peer_address, bool takes_bursts);

    [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

    /// The next packet, with the kernel's offload header in front. Empty if there is none.
    [[nodiscard]] std::span<const char> read(std::span<char> room) const;
    void write(std::span<const char> packet) const;

    /// Counts the headers of each packet in a burst.
    [[nodiscard]] static std::size_t wire_size(std::span<const char> packet) noexcept;

private:
    int descriptor_;
};

} // namespace culvert::emulation
