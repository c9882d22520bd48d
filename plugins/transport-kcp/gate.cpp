#include "gate.hpp"

#include "repair.hpp"

#include <culvert/openssl.hpp>

#include <openssl/hmac.h>

namespace kcp {
namespace {

/// A cookie holds in its own period and the next.
constexpr duration cookie_period = 10s;

gate::decision answered(gate::verdict what, const segment& answer) noexcept {
    gate::decision made{.what = what, .conversation = answer.conversation};
    answer.write_header(made.answer.data());
    return made;
}

} // namespace

gate::decision gate::decide(std::string_view datagram, std::string_view origin, instant now) const {
    auto packet = segments_in(datagram);
    const auto first = take_segment(packet);
    if (!first) {
        return {};
    }
    // Two listeners must not keep answering each other.
    const bool is_challenge = first->kind == command::push && first->number == challenge_number;
    const bool is_farewell = first->kind == command::window && first->fragment > mark::culvert;
    if (is_challenge || is_farewell) {
        return {};
    }
    const auto conversation = first->conversation;
    if (first->awaited != 0) {
        return answered(verdict::disown, {.conversation = conversation,
                                          .kind = command::window,
                                          .fragment = mark::unknown,
                                          .window = first_window});
    }
    // Acks come first in a datagram, and only one counts, so that each guess costs a datagram.
    const auto expected = cookie(origin, conversation, now);
    if (first->kind == command::ack && first->number == challenge_number &&
        (first->stamp == expected ||
         first->stamp == cookie(origin, conversation, now - cookie_period))) {
        return {.what = verdict::admit, .conversation = conversation};
    }
    return answered(verdict::challenge, {.conversation = conversation,
                                         .kind = command::push,
                                         .fragment = mark::culvert,
                                         .window = first_window,
                                         .stamp = expected,
                                         .number = challenge_number});
}

std::uint32_t gate::cookie(std::string_view origin, std::uint32_t conversation,
                           instant when) const {
    namespace openssl = culvert::openssl;
    const auto subject = std::to_string(when.time_since_epoch() / cookie_period) + ' ' +
                         std::to_string(conversation) + ' ' + std::string(origin);
    std::array<char, EVP_MAX_MD_SIZE> digest{};
    HMAC(EVP_sha256(), secret_.data(), openssl::length(secret_), openssl::bytes(subject),
         subject.size(), openssl::writable(digest), nullptr);
    return culvert::load_little<std::uint32_t>(digest.data());
}

} // namespace kcp
