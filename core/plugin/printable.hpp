// Makes the text of a user, a peer or a plugin fit to stand in a one-line message.
#pragma once

#include <string>
#include <string_view>

namespace culvert::plugin {

/// With control characters and quotes escaped, and cut short if it is long.
[[nodiscard]] std::string printable(std::string_view text);

/// The same for a file's path, which is of no use unless it is whole.
[[nodiscard]] std::string printable_path(std::string_view path);

} // namespace culvert::plugin
