#include "plugin/printable.hpp"

#include <fmt/format.h>

namespace culvert::plugin {

std::string printable(std::string_view text) {
    constexpr std::size_t longest = 80;
    return printable_path(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

std::string printable_path(std::string_view path) {
    const std::string quoted = fmt::format("{:?}", path);
    return quoted.substr(1, quoted.size() - 2);
}

} // namespace culvert::plugin
