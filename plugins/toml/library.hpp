// toml++, set up for large and for malformed files.
#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 32

// Some of its assertions are about the input, which the code behind them goes on to refuse.
// With NDEBUG, it would let the compiler assume them.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)

namespace toml::inline v3 {

class table;

namespace impl {

/// For each dotted key, the parser looks its table up in a list of all such tables, oldest first.
/// That is quadratic in the number of proxies. This overload starts with the newest, which is
/// nearly always the one.
inline table** find(std::vector<table*>::iterator first, std::vector<table*>::iterator last,
                    table* const& wanted) noexcept {
    const auto not_found = std::make_reverse_iterator(first);
    const auto found = std::find(std::make_reverse_iterator(last), not_found, wanted);
    return found == not_found ? nullptr : &*found;
}

} // namespace impl
} // namespace toml::inline v3

#include <toml++/toml.h>
