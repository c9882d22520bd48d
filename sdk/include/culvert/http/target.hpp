// What a request asks for: the parts of its target, and the normal form of its path.
// Link culvert::http.
#pragma once

#include <culvert/http/head.hpp>

#include <optional>

namespace culvert::http {

struct target {
    std::string_view authority; ///< Host and port as sent: from the target, or else from Host.
    std::string_view path;      ///< As sent, without the query. Empty for CONNECT.
    std::string_view resource;  ///< The path with the query.
    bool for_proxy = false;     ///< An absolute URL or CONNECT, as sent to a forward proxy.
};

/// Nothing if the target or the host is malformed.
[[nodiscard]] std::optional<target> target_of(const request_head& request);

/// Decodes escapes, merges slashes and resolves `.` and `..`.
[[nodiscard]] std::string normal_path(std::string_view path);

/// What else a server may take the path for, as they differ on escapes, `..`, `\`, `;` and `//`. A
/// rule that guards a path has to hold for these too. Empty for nearly every path. Nothing if all
/// the ways to read it come to over 128 KiB, which takes a path of over 512 bytes: refuse that.
[[nodiscard]] std::optional<std::vector<std::string>> other_readings(std::string_view path);

} // namespace culvert::http
