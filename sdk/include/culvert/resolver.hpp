// Providing a resolver. Both methods of `Resolver` may throw, and the second may block:
//
//     Resolver(culvert_side side, value config);                 optional
//     vector<address> resolve(const string& host) const;         at least one
#pragma once

#include <culvert/abi/resolver.h>
#include <culvert/address.hpp>
#include <culvert/instance.hpp>
#include <culvert/plugin.hpp>

#include <charconv>

namespace culvert {

/// Reads the key `dnsServer`: an IP address, with a port unless it is 53. Nothing if it is not.
[[nodiscard]] inline std::optional<address> dns_server_at(const std::string& written) {
    if (const auto bare = parse_ip(written, 53)) {
        return bare;
    }
    const auto colon = written.rfind(':');
    if (colon == std::string::npos) {
        return std::nullopt;
    }
    auto host = written.substr(0, colon);
    std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
    std::uint16_t port = 0;
    const auto* last = std::to_address(written.end());
    const bool is_whole = std::from_chars(&written[colon + 1], last, port).ptr == last;
    return is_whole && port != 0 ? parse_ip(host, port) : std::nullopt;
}

template <class Resolver>
provision resolver_type(std::string_view name) noexcept {
    static constexpr culvert_resolver table{
        .size = sizeof(culvert_resolver),
        .create = create_instance<Resolver>,
        .resolve =
            [](culvert_handle* instance, culvert_text host, address* found, std::size_t capacity,
               culvert_error* error) noexcept {
                return guarded(error, [&] {
                    auto all = unbox<Resolver>(instance).resolve(std::string(view(host)));
                    all.resize(std::min(all.size(), capacity));
                    std::ranges::copy(all, found);
                    return all.size();
                });
            },
    };
    return {CULVERT_RESOLVER_ID, name, &table};
}

} // namespace culvert
