// Several ways to one connection, each with a head start on the next, as in RFC 8305.
#pragma once

#include "io/task.hpp"

#include <culvert/stream.hpp>

#include <vector>

namespace culvert::io {

/// The failures of some attempts. Null stands for one that has not failed.
using failure_list = std::vector<std::exception_ptr>;

/// Their messages, in one line.
[[nodiscard]] std::string reasons_in(const failure_list& failures);

/// How many of them are a `Kind`.
template <class Kind>
[[nodiscard]] std::size_t count_of_kind(const failure_list& failures) {
    std::size_t count = 0;
    for (const auto& each : failures) {
        try {
            if (each) {
                std::rethrow_exception(each);
            }
        } catch (const failure& cause) {
            count += dynamic_cast<const Kind*>(&cause) != nullptr ? 1U : 0U;
        }
    }
    return count;
}

struct race_outcome {
    stream won; ///< Empty if all have failed.
    std::size_t winner = 0;
    failure_list failures; ///< One for each entrant.
};

/// Starts each entrant when another has failed, or else `head_start` after the one before it.
/// The first to connect cancels the rest.
task<race_outcome> race(std::vector<task<stream>> entrants, clock::duration head_start);

} // namespace culvert::io
