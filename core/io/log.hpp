// The program's log. Any thread may write to it.
#pragma once

#include <culvert/abi/log.h>

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace culvert::log {

struct options {
    std::string to;    ///< "console", or a file that is rotated daily.
    std::string level; ///< trace, debug, info, warn or error.
    std::uint16_t max_days = 0;
    bool colour = true; ///< Only ever on a terminal.
};

/// Throws, and changes nothing, if the file cannot be opened.
void configure(const options& chosen);

[[nodiscard]] bool enabled(culvert_level level) noexcept;

/// Escapes control characters, so that a peer's text cannot forge a line or steer a terminal.
void write(culvert_level level, std::string_view message) noexcept;

/// The same text on standard output, whatever the log's file and level.
void print_plain(std::string_view message);

template <culvert_level Level>
struct writer {
    template <class... Arguments>
    void operator()(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
        if (enabled(Level)) {
            write(Level, fmt::format(format, std::forward<Arguments>(arguments)...));
        }
    }
};

inline constexpr writer<CULVERT_DEBUG> debug;
inline constexpr writer<CULVERT_INFO> info;
inline constexpr writer<CULVERT_WARN> warn;
inline constexpr writer<CULVERT_ERROR> error;

} // namespace culvert::log
