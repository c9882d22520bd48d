// Reading a TLS ClientHello without answering it: which host it asks for, and which protocols it
// offers (RFC 8446, sections 4.1.2 and 5.1). The hello may be cut into any number of records.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace culvert {

enum class hello_state { incomplete, not_tls, done };

struct hello_scan {
    hello_state state = hello_state::incomplete;
    std::string server_name;            ///< As sent, but never with a control character; or empty.
    std::vector<std::string> protocols; ///< ALPN, in the client's order.

    [[nodiscard]] bool offers(std::string_view protocol) const noexcept {
        return std::ranges::find(protocols, protocol) != protocols.end();
    }
};

namespace hello_detail {

/// Takes TLS's fields off the front. One that is cut short reads as empty, and clears `intact`.
class fields {
public:
    fields(std::string_view bytes, bool& intact) noexcept : rest_(bytes), intact_(&intact) {}

    [[nodiscard]] bool more() const noexcept { return *intact_ && !rest_.empty(); }
    [[nodiscard]] std::string_view rest() const noexcept { return rest_; }

    std::string_view bytes(std::size_t count) noexcept {
        *intact_ = *intact_ && count <= rest_.size();
        const auto taken = rest_.substr(0, *intact_ ? count : 0);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::size_t number(std::size_t width) noexcept {
        std::size_t value = 0;
        for (const char byte : bytes(width)) {
            value = (value << 8) | static_cast<std::uint8_t>(byte);
        }
        return value;
    }

    /// A field that follows its own length.
    fields vector(std::size_t width) noexcept { return {bytes(number(width)), *intact_}; }

private:
    std::string_view rest_;
    bool* intact_;
};

/// Hands `take` the first `wanted` bytes of the handshake, a record's worth at a time.
template <class Take>
hello_state walk_records(std::string_view bytes, std::size_t wanted, Take take) {
    constexpr std::string_view handshake_record = "\x16\x03";
    constexpr std::size_t max_record = 16384;
    bool arrived = true;
    fields records(bytes, arrived);
    while (wanted > 0) {
        if (!handshake_record.starts_with(records.rest().substr(0, handshake_record.size()))) {
            return hello_state::not_tls;
        }
        records.bytes(3);
        const auto size = records.number(2);
        if (arrived && (size == 0 || size > max_record)) {
            return hello_state::not_tls;
        }
        const auto part = records.bytes(std::min(size, wanted));
        if (!arrived) {
            return hello_state::incomplete;
        }
        take(part);
        wanted -= part.size();
    }
    return hello_state::done;
}

/// Returns whether the hello is well formed.
inline bool read_body(std::string_view body, hello_scan& found) {
    constexpr std::size_t server_name = 0;
    constexpr std::size_t alpn = 16;
    bool intact = true;
    fields hello(body, intact);
    hello.bytes(2 + 32); // Version and random.
    hello.vector(1);     // Session id.
    hello.vector(2);     // Cipher suites.
    hello.vector(1);     // Compression methods.
    if (!hello.more()) {
        return intact;
    }
    for (auto extensions = hello.vector(2); extensions.more();) {
        const auto type = extensions.number(2);
        auto extension = extensions.vector(2);
        if (type == server_name) {
            // With two names, the backend might serve another than the one that chose the route.
            auto names = extension.vector(2);
            if (!found.server_name.empty() || names.number(1) != 0) {
                return false;
            }
            found.server_name = names.vector(2).rest();
            intact = intact && !names.more();
        } else if (type == alpn) {
            for (auto names = extension.vector(2); names.more();) {
                found.protocols.emplace_back(names.vector(1).rest());
            }
        }
    }
    const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
    return intact && std::ranges::none_of(found.server_name, is_control);
}

} // namespace hello_detail

/// Scans a connection's first bytes, in time linear in their number. While the hello is incomplete
/// only the records' headers are read, and nothing is allocated. A malformed one is `not_tls`.
[[nodiscard]] inline hello_scan scan_client_hello(std::string_view first_bytes) {
    using hello_detail::walk_records;
    constexpr std::size_t header_size = 4;
    constexpr std::size_t client_hello = 1;

    hello_scan found;
    std::string message;
    const auto gather = [&](std::string_view part) { message += part; };
    found.state = walk_records(first_bytes, header_size, gather);
    if (found.state != hello_state::done) {
        return found;
    }
    bool intact = true;
    hello_detail::fields header(message, intact);
    const auto type = header.number(1);
    const auto size = header_size + header.number(3);
    found.state = type == client_hello ? walk_records(first_bytes, size, [](std::string_view) {})
                                       : hello_state::not_tls;
    if (found.state != hello_state::done) {
        return found;
    }
    message.clear();
    walk_records(first_bytes, size, gather);
    if (!hello_detail::read_body(std::string_view(message).substr(header_size), found)) {
        return {hello_state::not_tls, {}, {}};
    }
    return found;
}

} // namespace culvert
