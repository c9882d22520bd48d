// What an end knows of its addresses, and what they tell about the NAT in front of it.
#pragma once

#include <culvert/address.hpp>

#include <string_view>
#include <vector>

namespace xtcp {

using culvert::address;
using culvert::same_address;

struct host_port {
    std::string host; ///< Without brackets.
    std::uint16_t port = 0;
};

/// Nothing unless the text is "host:port".
[[nodiscard]] std::optional<host_port> split_port(std::string_view text);

/// Nothing unless the text is "ip:port", and one machine could be there.
[[nodiscard]] std::optional<address> parse_peer(std::string_view text);

/// The addresses of one socket.
struct whereabouts {
    std::vector<address> mapped;   ///< As STUN servers saw it, in the order of asking.
    std::vector<address> assisted; ///< On the machine's own interfaces.
};

/// frp's classes. A NAT is easy if neither the IP nor the port changes.
struct nat_class {
    bool ip_changes = false;
    bool port_changes = false;
    int spread = 0;         ///< Between the ports, if only they change.
    bool is_public = false; ///< There is no NAT, though there may be a firewall.

    [[nodiscard]] bool is_hard() const noexcept { return ip_changes || port_changes; }
    [[nodiscard]] bool is_regular() const noexcept { return spread >= 1 && spread <= 5; }

    /// frp's words, such as "HardNAT" and "BehaviorPortChanged".
    [[nodiscard]] std::string type() const { return is_hard() ? "HardNAT" : "EasyNAT"; }
    [[nodiscard]] std::string behavior() const;
};

/// It takes two mapped addresses to tell anything.
[[nodiscard]] nat_class classify(const whereabouts& end);

} // namespace xtcp
