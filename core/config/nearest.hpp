// Guessing which word someone meant.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::config {

/// The candidate that `written` most likely misspells, if any is close. Letter case, `_`, `-` and
/// `.` make no difference. A candidate that is a dotted path also matches by its last parts, so
/// `token` finds `auth.token` and `tls_enable` finds `transport.tls.enable`.
[[nodiscard]] std::optional<std::string> nearest(std::string_view written,
                                                 const std::vector<std::string>& candidates);

} // namespace culvert::config
