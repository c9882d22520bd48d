// Which handshakes a listener takes on. Each costs a signature, a socket and some memory, and the
// sender of a first packet may be forged.
#pragma once

#include <culvert/address.hpp>
#include <culvert/base.hpp>

#include <mutex>
#include <set>

namespace culvert::quic {

/// Any loop may use it.
class gate : public std::enable_shared_from_this<gate> {
public:
    /// Beyond this, a client first has to show that it gets packets at its address.
    static constexpr std::size_t most_unproved = 32;
    static constexpr std::size_t most_proved = 512;

    /// Of those that have, from one IPv4 address or one IPv6 network.
    static constexpr std::size_t most_per_source = 64;

    /// Counts as a handshake under way until its last copy is gone.
    using ticket = std::shared_ptr<void>;

    /// Null if there are too many.
    [[nodiscard]] ticket admit(const address& peer, bool proved) {
        const auto from = source_of(peer);
        const std::scoped_lock guard(lock_);
        if (!proved) {
            if (unproved_ == most_unproved) {
                return nullptr;
            }
            ++unproved_;
        } else {
            if (proved_.size() == most_proved || proved_.count(from) == most_per_source) {
                return nullptr;
            }
            proved_.insert(from);
        }
        return {this,
                [self = shared_from_this(), from, proved](void*) { self->leave(from, proved); }};
    }

private:
    using source = std::array<std::uint8_t, sizeof(address::ip)>;

    static source source_of(const address& peer) noexcept {
        source from{};
        std::copy_n(std::begin(peer.ip), is_v4(peer) ? from.size() : from.size() / 2, from.begin());
        return from;
    }

    void leave(const source& from, bool proved) {
        const std::scoped_lock guard(lock_);
        if (proved) {
            proved_.erase(proved_.find(from));
        } else {
            --unproved_;
        }
    }

    std::mutex lock_;
    std::size_t unproved_ = 0;
    std::multiset<source> proved_;
};

} // namespace culvert::quic
