// A proxy's `locations`, and the tables in which they are leased.
#pragma once

#include <culvert/http/target.hpp>
#include <culvert/value.hpp>

namespace culvert::http {

inline constexpr std::string_view route_table = "http";

/// The locations that have a password, in lower case: many backends ignore the case of paths.
inline constexpr std::string_view locked_table = "http-locked";

/// In the normal form of paths, or "/my%20files" would match none.
[[nodiscard]] inline std::vector<std::string> locations_of(value proxy) {
    std::vector<std::string> locations;
    for (const auto location : proxy["locations"].elements()) {
        // It only begins a path, so the dot in "/." is not a whole segment.
        locations.push_back(normal_path(location.text() + 'x'));
        locations.back().pop_back();
    }
    return locations;
}

} // namespace culvert::http
