// The small pages with which a server answers by itself. Link culvert::http.
#pragma once

#include <culvert/http/head.hpp>

namespace culvert::http {

inline constexpr std::string_view page_type = "text/html; charset=utf-8";
inline constexpr std::size_t largest_page_file = 1 << 20;

/// "Not Found" for 404.
[[nodiscard]] std::string_view reason_phrase(unsigned status);

[[nodiscard]] std::string escape_html(std::string_view text);

/// A page with the status as its title, and `sentence` escaped.
[[nodiscard]] std::string status_page(unsigned status, std::string_view sentence = {});

/// An operator's own page. Empty, with a warning in the log, if it is too large or unreadable.
[[nodiscard]] std::string read_page(const std::string& path);

/// A whole HTTP/1.1 response with `page` as its body, after which the connection is to close.
[[nodiscard]] std::string closing_response(unsigned status, std::string_view page,
                                           std::span<const field> more = {});

} // namespace culvert::http
