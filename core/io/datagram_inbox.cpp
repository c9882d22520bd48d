#include "io/datagram_inbox.hpp"

#include <netinet/udp.h>

#include <cstring>
#include <memory>

namespace culvert::io {
namespace {

constexpr std::uint8_t ecn_bits = 3;

template <class T>
T control_value(const cmsghdr* item) noexcept {
    T value{};
    std::memcpy(&value, CMSG_DATA(item), sizeof value);
    return value;
}

class datagram_inbox : pinned {
public:
    datagram_inbox() {
        for (std::size_t index = 0; index < slot_count; ++index) {
            auto& each = slots_[index];
            each.room = {&(*payloads_)[index * slot_size], slot_size};
            headers_[index].msg_hdr = {.msg_name = &each.peer,
                                       .msg_namelen = sizeof each.peer,
                                       .msg_iov = &each.room,
                                       .msg_iovlen = 1,
                                       .msg_control = each.control.data(),
                                       .msg_controllen = each.control.size()};
        }
    }

    received_datagrams receive(datagram_port& from) {
        const int count = ::recvmmsg(from.socket.get(), headers_.data(), slot_count, 0, nullptr);
        if (count < 0) {
            return {.error = errno == EAGAIN ? 0 : errno, .drained = errno == EAGAIN};
        }
        batch_.clear();
        for (std::size_t index = 0; std::cmp_less(index, count); ++index) {
            auto& header = headers_[index].msg_hdr;
            unpack(header, headers_[index].msg_len, from);
            header.msg_namelen = sizeof(sockaddr_in6);
            header.msg_controllen = control_size;
        }
        return {.batch = batch_, .drained = std::cmp_less(count, slot_count)};
    }

private:
    static constexpr std::size_t slot_count = 64;
    /// Not a power of two, or else the starts of all slots would compete for the same cache sets.
    static constexpr std::size_t slot_size = (64 << 10) + 1088;
    static constexpr std::size_t control_size = 192;

    struct slot {
        sockaddr_in6 peer;
        iovec room;
        alignas(cmsghdr) std::array<char, control_size> control;
    };

    void unpack(msghdr& header, std::size_t size, datagram_port& from) {
        const auto* const peer = static_cast<const sockaddr_in6*>(header.msg_name);
        datagram next{
            .peer = socket_address(static_cast<sockaddr*>(header.msg_name), header.msg_namelen)
                        .portable(),
            .local = from.local,
            .scope = peer->sin6_family == AF_INET6 ? peer->sin6_scope_id : 0};
        auto segment = size;
        for (auto* item = CMSG_FIRSTHDR(&header); item != nullptr;
             item = CMSG_NXTHDR(&header, item)) {
            if (item->cmsg_level == IPPROTO_UDP && item->cmsg_type == UDP_GRO) {
                segment = control_value<unsigned>(item);
            } else if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SO_RXQ_OVFL) {
                from.dropped = control_value<std::uint32_t>(item);
            } else {
                note_ip_detail(item, next);
            }
        }
        std::string_view rest(static_cast<const char*>(header.msg_iov->iov_base), size);
        do {
            next.payload = text(rest.substr(0, segment));
            batch_.push_back(next);
            rest.remove_prefix(next.payload.size);
        } while (!rest.empty());
    }

    /// The local address is one that can send: never that of a broadcast or a group.
    static void note_ip_detail(const cmsghdr* item, datagram& into) noexcept {
        const std::pair kind(item->cmsg_level, item->cmsg_type);
        if (kind == std::pair<int, int>(IPPROTO_IP, IP_PKTINFO)) {
            const auto asked = control_value<in_pktinfo>(item).ipi_spec_dst;
            std::ranges::copy(v4_prefix, std::begin(into.local.ip));
            std::memcpy(&into.local.ip[v4_prefix.size()], &asked, sizeof asked);
        } else if (kind == std::pair<int, int>(IPPROTO_IPV6, IPV6_PKTINFO)) {
            const auto asked = control_value<in6_pktinfo>(item).ipi6_addr;
            if (!is_v4(into.peer) && !IN6_IS_ADDR_MULTICAST(&asked)) {
                std::memcpy(into.local.ip, &asked, sizeof asked);
            }
        } else if (kind == std::pair<int, int>(IPPROTO_IP, IP_TOS)) {
            into.ecn = control_value<std::uint8_t>(item) & ecn_bits;
        } else if (kind == std::pair<int, int>(IPPROTO_IPV6, IPV6_TCLASS)) {
            into.ecn = control_value<unsigned>(item) & ecn_bits;
        }
    }

    using payload_room = std::array<char, slot_count * slot_size>;

    std::unique_ptr<payload_room> payloads_ = std::make_unique_for_overwrite<payload_room>();
    std::array<slot, slot_count> slots_{};
    std::array<mmsghdr, slot_count> headers_{};
    std::vector<datagram> batch_;
};

} // namespace

received_datagrams receive_datagrams(datagram_port& from) {
    thread_local const auto inbox = std::make_unique<datagram_inbox>();
    return inbox->receive(from);
}

} // namespace culvert::io
