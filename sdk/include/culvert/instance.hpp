// The `create` function that layers and auth methods have in common.
#pragma once

#include <culvert/value.hpp>

namespace culvert {

/// Makes `T(side, config)`, or `T()` if it needs neither.
template <class T>
culvert_handle* create_instance(culvert_side side, const culvert_value* config,
                                culvert_error* error) noexcept {
    return guarded(error, [&] {
        if constexpr (std::is_constructible_v<T, culvert_side, value>) {
            return box<T>(side, value(config)).release();
        } else {
            return box<T>().release();
        }
    });
}

} // namespace culvert
