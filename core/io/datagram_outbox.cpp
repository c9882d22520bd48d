#include "io/datagram_outbox.hpp"

#include <netinet/udp.h>

namespace culvert::io {
namespace {

constexpr std::size_t most_segments = 64; // The kernel's bound.

/// A kernel that does not know the option would send a run as one datagram.
bool kernel_segments(int socket) noexcept {
    static const bool knows = [socket] {
        int value = 0;
        socklen_t size = sizeof value;
        return ::getsockopt(socket, IPPROTO_UDP, UDP_SEGMENT, &value, &size) == 0;
    }();
    return knows;
}

/// All that a message's header points to.
class envelope {
public:
    /// Addresses `bytes` like `model`, to be cut into datagrams of its size.
    msghdr wrap(const datagram_port& through, const datagram& model, char* bytes,
                std::size_t size) noexcept {
        contents_ = {bytes, size};
        used_ = 0;
        msghdr header{.msg_iov = &contents_, .msg_iovlen = 1, .msg_control = control_.data()};
        if (!through.connected()) {
            // An IPv6 socket takes an IPv4 address as it is.
            socket_address peer(model.peer);
            std::memcpy(&peer_, peer.data(), peer.size());
            peer_.sin6_scope_id = model.scope;
            header.msg_name = &peer_;
            header.msg_namelen = peer.size();
        }
        if (size > model.payload.size) {
            add(IPPROTO_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(model.payload.size));
        }
        const bool v4 = is_v4(through.connected() ? through.peer : model.peer);
        if (through.wildcard && model.local.port != 0) {
            add_source(model.local, v4);
        }
        const int level = v4 ? IPPROTO_IP : IPPROTO_IPV6;
        if (model.ecn != 0) {
            add(level, v4 ? IP_TOS : IPV6_TCLASS, int{model.ecn});
        }
        if (model.hop_limit != 0) {
            add(level, v4 ? IP_TTL : IPV6_HOPLIMIT, int{model.hop_limit});
        }
        header.msg_controllen = used_;
        return header;
    }

private:
    void add_source(const address& local, bool v4) noexcept {
        if (v4) {
            in_pktinfo source{};
            std::memcpy(&source.ipi_spec_dst, &local.ip[v4_prefix.size()], sizeof(in_addr));
            add(IPPROTO_IP, IP_PKTINFO, source);
        } else {
            in6_pktinfo source{};
            std::memcpy(&source.ipi6_addr, local.ip, sizeof local.ip);
            add(IPPROTO_IPV6, IPV6_PKTINFO, source);
        }
    }

    template <class T>
    void add(int level, int type, const T& value) noexcept {
        const cmsghdr item{
            .cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
        std::memcpy(&control_[used_], &item, sizeof item);
        std::memcpy(&control_[used_ + CMSG_LEN(0)], &value, sizeof value);
        used_ += CMSG_SPACE(sizeof value);
    }

    // Left unset, as a whole batch of these is on the stack for each flush.
    sockaddr_in6 peer_;
    iovec contents_;
    std::size_t used_;
    alignas(cmsghdr)
        std::array<char, CMSG_SPACE(sizeof(in6_pktinfo)) + (3 * CMSG_SPACE(sizeof(int)))> control_;
};

} // namespace

void datagram_troubles::note_error(int code) noexcept {
    if (code == ECONNREFUSED) {
        events |= CULVERT_UDP_REFUSED;
    } else if (code == EMSGSIZE) {
        events |= CULVERT_UDP_TOO_LARGE;
    } else if (code != ENOBUFS && code != EAGAIN) {
        events |= CULVERT_UDP_UNREACHABLE;
    }
}

void datagram_troubles::note_losses(std::uint64_t count) noexcept {
    losses += count;
    events |= CULVERT_UDP_LOST;
}

char* datagram_outbox::reserve(std::size_t size) {
    return bytes_.prepare(bytes_.empty() ? std::max(size, usual_size_) : size).data();
}

void datagram_outbox::add(const datagram& outgoing) {
    const auto size = outgoing.payload.size;
    if (size > 0) {
        const bool in_place = outgoing.payload.data == bytes_.data() + bytes_.size();
        if (!in_place) {
            std::memcpy(reserve(size), outgoing.payload.data, size);
        }
        bytes_.commit(size);
    }
    if (runs_.empty() || !continues(runs_.back(), outgoing)) {
        runs_.push_back({.first = outgoing, .bytes = 0, .count = 0});
    }
    runs_.back().bytes += size;
    ++runs_.back().count;
}

/// Only the last datagram of a run may be shorter.
bool datagram_outbox::continues(const run& last, const datagram& next) const noexcept {
    const auto& first = last.first;
    const auto segment = first.payload.size;
    return next.payload.size > 0 && next.payload.size <= segment && segment <= largest_segment_ &&
           last.bytes == last.count * segment && last.count < most_segments &&
           last.bytes + next.payload.size <= largest_datagram &&
           same_address(first.peer, next.peer) && same_address(first.local, next.local) &&
           first.scope == next.scope && first.ecn == next.ecn && first.hop_limit == next.hop_limit;
}

void datagram_outbox::flush(const datagram_port& through, datagram_troubles& troubles) noexcept {
    usual_size_ = bytes_.size();
    while (!runs_.empty()) {
        if (!kernel_segments(through.socket.get())) {
            send_apart(through, troubles);
        } else if (const int sent = send_runs(through); sent > 0) {
            drop_runs(static_cast<std::size_t>(sent));
        } else if (errno == EAGAIN) {
            return;
        } else {
            // Either ICMP about an earlier datagram, or a fault of this run. Trying again tells.
            if (errno == ECONNREFUSED || errno == EHOSTUNREACH) {
                troubles.note_error(errno);
            }
            send_apart(through, troubles);
        }
    }
}

int datagram_outbox::send_runs(const datagram_port& through) noexcept {
    std::array<envelope, most_runs> envelopes;
    std::array<mmsghdr, most_runs> headers;
    auto* next = bytes_.data();
    for (std::size_t index = 0; index < runs_.size(); ++index) {
        const auto& each = runs_[index];
        headers[index] = {.msg_hdr = envelopes[index].wrap(through, each.first, next, each.bytes)};
        next += each.bytes;
    }
    return ::sendmmsg(through.socket.get(), headers.data(), static_cast<unsigned>(runs_.size()), 0);
}

/// Sends the first run one datagram at a time.
void datagram_outbox::send_apart(const datagram_port& through,
                                 datagram_troubles& troubles) noexcept {
    // How the kernel refuses segments that exceed the MTU, or a device without checksum offload.
    const bool maybe_unsegmentable = errno == EINVAL || errno == EMSGSIZE || errno == EIO;
    const auto& apart = runs_.front();
    const auto segment = apart.first.payload.size;
    for (std::size_t index = 0; index < apart.count; ++index) {
        const auto offset = index * segment;
        envelope wrapping;
        const auto header = wrapping.wrap(through, apart.first, bytes_.data() + offset,
                                          std::min(segment, apart.bytes - offset));
        if (::sendmsg(through.socket.get(), &header, 0) < 0) {
            troubles.note_error(errno);
            troubles.note_losses(1);
        } else if (maybe_unsegmentable && index == 0 && apart.count > 1) {
            largest_segment_ = std::min(largest_segment_, segment - 1);
        }
    }
    drop_runs(1);
}

void datagram_outbox::drop_runs(std::size_t count) noexcept {
    for (const auto& each : std::span(runs_).first(count)) {
        bytes_.consume(each.bytes);
    }
    runs_.erase(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(count));
}

} // namespace culvert::io
