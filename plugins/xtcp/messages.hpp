// frp's NatHole messages and their JSON. What a peer may order is cut to bounds as it is read.
#pragma once

#include "nat.hpp"

#include <chrono>

namespace xtcp {

using std::chrono::milliseconds;

/// Both ends of a session have the fields that are marked as ours, and the server can relay.
inline constexpr std::string_view extension = "xtcp";

struct port_range {
    std::uint16_t first = 0;
    std::uint16_t last = 0;
};

/// How one end is to punch: frp's `detect_behavior`.
struct orders {
    bool sends = false; ///< Else it opens its NAT first, and answers the other's probe.
    int mode = 0;       ///< Only a label.
    int ttl = 0;        ///< Low, so that an opener dies before the other NAT. 0 is the system's.
    milliseconds delay{};
    milliseconds patience{};       ///< From the end of the delay.
    std::vector<port_range> ports; ///< To try on the peer's mapped IPs.
    int random_ports = 0;
    int extra_sockets = 0;
};

struct nat_hole_visitor {
    static constexpr char type = 'i';
    std::string transaction_id;
    std::string proxy_name;
    bool pre_check = false;
    std::string protocol;
    std::string sign_key;
    std::int64_t timestamp = 0;
    whereabouts own;
};

struct nat_hole_client {
    static constexpr char type = 'n';
    std::string transaction_id;
    std::string proxy_name;
    std::string sid;
    whereabouts own;
    std::string error; ///< Ours: why it has no addresses.
};

struct nat_hole_resp {
    static constexpr char type = 'm';
    std::string transaction_id;
    std::string sid;
    std::string protocol;
    whereabouts peer;
    orders given;
    std::string error;
    std::uint16_t stun_port = 0; ///< Ours: the server's, in the answer to a pre-check.
};

/// From the server to the owner, and as a probe between the two ends.
struct nat_hole_sid {
    static constexpr char type = '5';
    std::string transaction_id;
    std::string sid;
    bool response = false;
    std::string nonce;
    bool from_culvert = false;   ///< Ours, in a probe.
    std::uint16_t stun_port = 0; ///< Ours, from the server.
};

struct nat_hole_report {
    static constexpr char type = '6';
    std::string sid;
    bool success = false;
    bool ready = false; ///< Ours: a receiver has opened its NAT, so the sender need not wait.
};

template <class Message>
[[nodiscard]] std::string encode(const Message& sent);

/// Nothing if the body is malformed. Addresses that cannot be a peer's are left out.
template <class Message>
[[nodiscard]] std::optional<Message> decode(std::string_view body);

inline constexpr std::size_t frame_header_size = 9;
inline constexpr std::size_t largest_frame = 1024;

/// With frp's type and length in front, as it travels outside the control connection.
[[nodiscard]] std::string framed(const nat_hole_sid& sent);

/// Nothing unless `bytes` are one whole frame.
[[nodiscard]] std::optional<nat_hole_sid> unframed(std::string_view bytes);

/// As `unframed`, but nothing for a probe that is not a Culvert's and has a field that frp's lack.
/// The cipher lets anybody garble a block, and about one try in a million leaves valid JSON in
/// which a Culvert's mark has another name. Its bearer would be asked for no proof.
[[nodiscard]] std::optional<nat_hole_sid> probe_in(std::string_view bytes);

} // namespace xtcp
