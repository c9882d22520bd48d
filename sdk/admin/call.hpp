// One HTTP request and its answer, before a deadline.
#pragma once

#include <culvert/admin_client.hpp>

namespace culvert::admin_http {

using clock = std::chrono::steady_clock;

/// The body of an answer with status 200. Throws `admin_client::error`.
std::string call(const admin_client::options& server, std::string_view method,
                 std::string_view target, clock::time_point deadline);

} // namespace culvert::admin_http
