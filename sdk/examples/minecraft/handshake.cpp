// Two openings name a host:
//
//     handshake     length, packet id 0, protocol version, address, port, intent
//     legacy ping   FE 01 FA, "MC|PingHost", length, protocol version, address, port
//
// A handshake's lengths, id and version are VarInts, and its address is UTF-8. The ping of version
// 1.6 has 16-bit big-endian lengths and UTF-16 texts.

#include "handshake.hpp"

#include <culvert/stream.hpp>

namespace minecraft {
namespace {

using namespace std::string_view_literals;

/// Takes fields off the front. After the first one that is cut short or wrong, all read as empty.
class reader {
public:
    explicit reader(std::string_view bytes) noexcept : rest_(bytes) {}

    /// 1 while all is well, else CULVERT_AGAIN or CULVERT_FAILED.
    [[nodiscard]] culvert::status state() const noexcept { return state_; }

    void require(bool holds) noexcept {
        if (state_ > 0 && !holds) {
            state_ = CULVERT_FAILED;
        }
    }

    std::string_view bytes(std::size_t count) noexcept {
        if (state_ > 0 && rest_.size() < count) {
            state_ = CULVERT_AGAIN;
        }
        const auto taken = rest_.substr(0, state_ > 0 ? count : 0);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::uint32_t big_endian(std::size_t size) noexcept {
        std::uint32_t number = 0;
        for (const char byte : bytes(size)) {
            number = number << 8 | static_cast<std::uint8_t>(byte);
        }
        return number;
    }

    /// Seven bits to a byte, lowest first, in at most five bytes. The top bit says that more
    /// follow.
    std::uint32_t varint() noexcept {
        std::uint32_t number = 0;
        for (int shift = 0; shift < 32; shift += 7) {
            const auto byte = big_endian(1);
            number |= (byte & 0x7f) << shift;
            if (byte < 0x80) {
                return number;
            }
        }
        require(false);
        return 0;
    }

private:
    std::string_view rest_;
    culvert::status state_ = 1;
};

std::string address_in_handshake(reader& from) {
    const auto packet_size = from.varint();
    from.require(from.varint() == 0);
    from.varint(); // The protocol version.
    const auto address_size = from.varint();
    from.require(address_size < packet_size);
    return std::string(from.bytes(address_size));
}

/// A handshake of 254 bytes also starts with FE 01, but its packet id comes next.
constexpr auto legacy_ping = "\xfe\x01\xfa"sv;

std::string address_in_legacy_ping(reader& from) {
    constexpr auto channel = "\0\x0b\0M\0C\0|\0P\0i\0n\0g\0H\0o\0s\0t"sv;
    from.bytes(legacy_ping.size());
    from.require(from.bytes(channel.size()) == channel);
    from.bytes(3); // The length of the rest, and the protocol version.
    const auto length = from.big_endian(2);
    std::string address;
    while (from.state() > 0 && address.size() < length) {
        const auto unit = from.big_endian(2);
        from.require(unit < 0x80); // No proxy has a name beyond ASCII.
        address += static_cast<char>(unit);
    }
    return address;
}

} // namespace

std::string canonical(std::string_view host_name) {
    std::string name(host_name.substr(0, host_name.find('\0')));
    if (name.ends_with('.')) {
        name.pop_back();
    }
    for (char& letter : name) {
        if (letter >= 'A' && letter <= 'Z') {
            letter = static_cast<char>(letter - 'A' + 'a');
        }
    }
    return name;
}

culvert_status route(culvert_text first_bytes, char* name, std::size_t capacity) noexcept {
    const auto bytes = culvert::view(first_bytes);
    reader from(bytes);
    const auto wanted = canonical(bytes.starts_with(legacy_ping) ? address_in_legacy_ping(from)
                                                                 : address_in_handshake(from));
    from.require(!wanted.empty() && wanted.size() <= capacity);
    return from.state() > 0 ? culvert::status_of(wanted.copy(name, capacity)) : from.state();
}

} // namespace minecraft
