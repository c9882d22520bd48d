// A line of the log that lists names. It is apart from log.hpp, which includes less of fmt.
#pragma once

#include "io/log.hpp"

#include <fmt/format.h>

#include <ranges>

namespace culvert::log {

/// Writes "what: [a b c]", unless there are no names.
void list(std::string_view what, const auto& names) {
    if (!std::ranges::empty(names)) {
        info("{}: [{}]", what, fmt::join(names, " "));
    }
}

} // namespace culvert::log
