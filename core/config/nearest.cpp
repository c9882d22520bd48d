#include "config/nearest.hpp"

#include "plugin/letter_case.hpp"

#include <numeric>

namespace culvert::config {
namespace {

std::string bare(std::string_view word) {
    std::string letters = plugin::lower_case(std::string(word));
    std::erase_if(letters, [](char next) { return next == '_' || next == '-' || next == '.'; });
    return letters;
}

/// How many letters must be added, dropped, changed, or swapped with their neighbour.
std::size_t edits_between(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    std::vector<std::size_t> above = row;
    std::vector<std::size_t> two_above = row;
    for (std::size_t down = 1; down <= from.size(); ++down) {
        two_above.swap(above);
        above.swap(row);
        row[0] = down;
        for (std::size_t across = 1; across <= to.size(); ++across) {
            const std::size_t change = from[down - 1] == to[across - 1] ? 0 : 1;
            row[across] =
                std::min({above[across] + 1, row[across - 1] + 1, above[across - 1] + change});
            if (down > 1 && across > 1 && from[down - 1] == to[across - 2] &&
                from[down - 2] == to[across - 1]) {
                row[across] = std::min(row[across], two_above[across - 2] + 1);
            }
        }
    }
    return row.back();
}

std::string_view without_first_part(std::string_view path) {
    const std::size_t dot = path.find('.');
    return dot == std::string_view::npos ? std::string_view() : path.substr(dot + 1);
}

} // namespace

std::optional<std::string> nearest(std::string_view written,
                                   const std::vector<std::string>& candidates) {
    constexpr std::size_t longest = 128;
    if (written.size() > longest) {
        return std::nullopt;
    }
    const std::string wanted = bare(written);
    std::size_t to_beat = std::max<std::size_t>(1, wanted.size() / 4) + 1;
    std::optional<std::string> best;
    for (const std::string& candidate : candidates) {
        for (std::string_view tail = candidate; !tail.empty(); tail = without_first_part(tail)) {
            if (const std::size_t edits = edits_between(wanted, bare(tail)); edits < to_beat) {
                to_beat = edits;
                best = candidate;
            }
        }
    }
    return best;
}

} // namespace culvert::config
