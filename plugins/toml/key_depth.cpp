#include "key_depth.hpp"

#include <algorithm>

namespace culvert::toml_format {
namespace {

/// The offset behind the string that opens at `start`.
std::size_t skip_string(std::string_view text, std::size_t start) {
    const char quote = text[start];
    const std::string_view triple = quote == '"' ? R"(""")" : "'''";
    const bool is_multiline = text.substr(start).starts_with(triple);
    const std::string_view delimiter = is_multiline ? triple : triple.substr(0, 1);

    std::size_t at = start + delimiter.size();
    while (at < text.size() && !text.substr(at).starts_with(delimiter)) {
        at += quote == '"' && text[at] == '\\' ? 2U : 1U;
    }
    // A multi-line string may have quotes of its own just before the closing three.
    return is_multiline ? text.find_first_not_of(quote, at) : at + 1;
}

} // namespace

std::optional<std::uint32_t> find_deep_key(std::string_view text, std::size_t most_parts) {
    std::size_t parts = 1;
    std::size_t at = 0;
    while (at < text.size()) {
        const char next = text[at];
        if (next == '"' || next == '\'') {
            at = skip_string(text, at);
        } else if (next == '#') {
            at = text.find('\n', at);
        } else if (next == '.' && ++parts > most_parts) {
            return 1 + std::ranges::count(text.substr(0, at), '\n');
        } else {
            parts = next == '\n' || next == '=' || next == ',' ? 1 : parts;
            ++at;
        }
    }
    return std::nullopt;
}

} // namespace culvert::toml_format
