// What the listener does with a datagram that belongs to no session. It keeps no state.
//
// KCP has no handshake, but every peer acks a segment that it has had before, and echoes its stamp.
// So a newcomer gets such a segment, with a stamp that only this process can make for that address,
// and the ack admits it. No answer is larger than what it answers.
#pragma once

#include "segment.hpp"

#include <string>

namespace kcp {

class gate {
public:
    enum class verdict : std::uint8_t { ignore, challenge, disown, admit };

    struct decision {
        verdict what = verdict::ignore;
        std::uint32_t conversation = 0;
        std::array<char, header_size> answer{}; ///< For a challenge, and to disown.
    };

    explicit gate(std::string_view secret) : secret_(secret) {}

    /// `origin` stands for the sender's address.
    [[nodiscard]] decision decide(std::string_view datagram, std::string_view origin,
                                  instant now) const;

private:
    [[nodiscard]] std::uint32_t cookie(std::string_view origin, std::uint32_t conversation,
                                       instant when) const;

    std::string secret_;
};

} // namespace kcp
