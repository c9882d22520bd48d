// Providing a resolver. Both methods of `Resolver` may throw, and the second may block:
//
//     Resolver(culvert_side side, value config);                 optional
//     vector<address> resolve(const string& host) const;         at least one
#pragma once

#include <culvert/abi/resolver.h>
#include <culvert/address.hpp>
#include <culvert/instance.hpp>
#include <culvert/plugin.hpp>

namespace culvert {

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
