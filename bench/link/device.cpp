#include "device.hpp"

#include "../load/checked.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace culvert::emulation {
namespace {

using load::checked;

/// virtio_net_hdr, whose own header is not C++.
struct offload_header {
    std::uint8_t flags;
    std::uint8_t burst_type;
    std::uint16_t header_size;
    std::uint16_t segment_size;
    std::uint16_t checksum_start;
    std::uint16_t checksum_offset;
};

constexpr std::uint8_t tcp_burst = 1;
constexpr unsigned udp_bursts = 0x60; // TUN_F_USO4 and TUN_F_USO6, since Linux 6.2.

/// The lane is the link's only queue, so the device's must never fill.
constexpr int device_queue_length = 20'000;

void configure(ifreq& request, const char* own_address, const char* peer_address) {
    const int control = checked(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    const auto set_address = [&](unsigned long which, const char* text) {
        sockaddr_in address{.sin_family = AF_INET};
        inet_pton(AF_INET, text, &address.sin_addr);
        std::memcpy(&request.ifr_addr, &address, sizeof address);
        checked(ioctl(control, which, &request), "set an address");
    };
    set_address(SIOCSIFADDR, own_address);
    set_address(SIOCSIFDSTADDR, peer_address);
    request.ifr_qlen = device_queue_length;
    ioctl(control, SIOCSIFTXQLEN, &request); // Only root may. Others get 500 packets.
    for (auto each : {request, ifreq{.ifr_ifrn = {"lo"}}}) {
        each.ifr_flags = IFF_UP;
        checked(ioctl(control, SIOCSIFFLAGS, &each), "raise a device");
    }
    close(control);
}

} // namespace

device::device(const char* own_address, const char* peer_address, bool takes_bursts)
    : descriptor_(checked(open("/dev/net/tun", O_RDWR | O_NONBLOCK), "open /dev/net/tun")) {
    ifreq request{};
    request.ifr_flags = IFF_TUN | IFF_NO_PI | IFF_VNET_HDR;
    checked(ioctl(descriptor_, TUNSETIFF, &request), "make a TUN device");
    const unsigned offloads = TUN_F_CSUM | (takes_bursts ? TUN_F_TSO4 : 0);
    if (!takes_bursts || ioctl(descriptor_, TUNSETOFFLOAD, offloads | udp_bursts) != 0) {
        checked(ioctl(descriptor_, TUNSETOFFLOAD, offloads), "set offloads");
    }
    configure(request, own_address, peer_address);
}

std::span<const char> device::read(std::span<char> room) const {
    const auto size = ::read(descriptor_, room.data(), room.size());
    return room.first(
        size < 0 && errno == EAGAIN ? 0 : static_cast<std::size_t>(checked(size, "read")));
}

void device::write(std::span<const char> packet) const {
    checked(::write(descriptor_, packet.data(), packet.size()), "write");
}

std::size_t device::wire_size(std::span<const char> packet) noexcept {
    offload_header header{};
    std::memcpy(&header, packet.data(), sizeof header);
    const auto size = packet.size() - sizeof header;
    if (header.segment_size == 0) {
        return size;
    }
    // IP and either TCP with timestamps or UDP.
    const std::size_t headers = header.burst_type == tcp_burst ? 52 : 28;
    return size + (headers * ((size - headers - 1) / header.segment_size));
}

} // namespace culvert::emulation
