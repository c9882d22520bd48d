// Providing a layer. Any loop may call the methods of `Layer`; the first two may throw:
//
//     Layer(culvert_side side, value config);                optional
//     stream wrap(stream lower, string_view secret) const;
//     bool claims(uint8_t first_byte) const;                 optional
#pragma once

#include <culvert/abi/layer.h>
#include <culvert/instance.hpp>
#include <culvert/plugin.hpp>
#include <culvert/stream.hpp>

namespace culvert {

template <class Layer>
provision layer_type(std::string_view name) noexcept {
    static constexpr auto table = [] {
        culvert_layer made{.size = sizeof made, .create = create_instance<Layer>};
        made.wrap = [](culvert_handle* instance, culvert_stream* lower, culvert_text secret,
                       culvert_error* error) noexcept {
            return guarded(error, [&] {
                return unbox<Layer>(instance).wrap(stream(lower), view(secret)).release();
            });
        };
        if constexpr (requires { &Layer::claims; }) {
            made.claims = [](culvert_handle* instance, std::uint8_t first_byte) noexcept {
                return std::int32_t{unbox<Layer>(instance).claims(first_byte)};
            };
        }
        return made;
    }();
    return {CULVERT_LAYER_ID, name, &table};
}

} // namespace culvert
