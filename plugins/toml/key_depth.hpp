// toml++ bounds the nesting of values but not that of dotted keys, and recurses over both. A long
// enough `a.a.a` would overflow the stack, so the text is searched for one first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace culvert::toml_format {

/// The line of the first key with more than `most_parts` parts.
[[nodiscard]] std::optional<std::uint32_t> find_deep_key(std::string_view text,
                                                         std::size_t most_parts);

} // namespace culvert::toml_format
