// Between our types and ngtcp2's: bytes, times, addresses and connection ids.
#pragma once

#include <culvert/address.hpp>
#include <culvert/loop.hpp>

#include <gnutls/crypto.h>
#include <ngtcp2/ngtcp2.h>

#include <cstring>
#include <span>

namespace culvert::quic {

/// Of the connection ids that we choose.
inline constexpr std::size_t id_size = 8;

[[nodiscard]] inline const std::uint8_t* octets(std::string_view bytes) noexcept {
    return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

[[nodiscard]] inline std::string_view chars(const void* data, std::size_t size) noexcept {
    return {static_cast<const char*>(data), size};
}

[[nodiscard]] inline std::string_view chars(const ngtcp2_cid& id) noexcept {
    return chars(id.data, id.datalen);
}

[[nodiscard]] inline ngtcp2_duration nanoseconds(clock::duration span) noexcept {
    return static_cast<ngtcp2_duration>(std::chrono::nanoseconds(span).count());
}

[[nodiscard]] inline ngtcp2_tstamp stamp_now() noexcept {
    return nanoseconds(clock::now().time_since_epoch());
}

inline void fill_at_random(std::span<std::uint8_t> bytes) noexcept {
    if (gnutls_rnd(GNUTLS_RND_RANDOM, bytes.data(), bytes.size()) != 0) {
        std::terminate();
    }
}

[[nodiscard]] inline ngtcp2_cid random_id() noexcept {
    ngtcp2_cid id{.datalen = id_size};
    fill_at_random({id.data, id.datalen});
    return id;
}

/// Two addresses, both in their IPv6 form.
class path : pinned {
public:
    path() noexcept { ngtcp2_path_storage_zero(&storage_); }

    path(const address& local, const address& peer) noexcept : path() {
        set(storage_.path.local, local);
        set(storage_.path.remote, peer);
    }

    [[nodiscard]] ngtcp2_path* raw() noexcept { return &storage_.path; }

    [[nodiscard]] static address address_of(const ngtcp2_addr& from) noexcept {
        sockaddr_in6 native{};
        std::memcpy(&native, from.addr, sizeof native);
        address converted{.ip = {}, .port = ntohs(native.sin6_port)};
        std::memcpy(converted.ip, &native.sin6_addr, sizeof converted.ip);
        return converted;
    }

private:
    static void set(ngtcp2_addr& to, const address& from) noexcept {
        sockaddr_in6 native{.sin6_family = AF_INET6, .sin6_port = htons(from.port)};
        std::memcpy(&native.sin6_addr, from.ip, sizeof from.ip);
        ngtcp2_addr_copy_byte(&to, reinterpret_cast<const sockaddr*>(&native), sizeof native);
    }

    ngtcp2_path_storage storage_{};
};

} // namespace culvert::quic
