#include "networks.hpp"

#include <charconv>

namespace culvert::http {

bool networks::add(const std::string& text) {
    constexpr unsigned all_bits = 128;
    const auto slash = text.find('/');
    const auto ip = text.substr(0, slash);
    const auto base = parse_ip(ip, 0);
    const unsigned width = ip.find(':') == std::string::npos ? 32 : all_bits;
    auto bits = width;
    if (slash != std::string::npos) {
        const auto* const end = text.data() + text.size();
        const auto [stop, error] = std::from_chars(text.data() + slash + 1, end, bits);
        if (stop != end || error != std::errc()) {
            return false;
        }
    }
    if (!base || bits > width) {
        return false;
    }
    all_.push_back({*base, all_bits - width + bits});
    return true;
}

bool networks::contain(const address& candidate) const noexcept {
    return std::ranges::any_of(all_, [&](const network& each) {
        const auto whole = each.bits / 8;
        const auto rest = each.bits % 8;
        return std::equal(candidate.ip, candidate.ip + whole, each.base.ip) &&
               (rest == 0 || (candidate.ip[whole] ^ each.base.ip[whole]) >> (8 - rest) == 0);
    });
}

} // namespace culvert::http
