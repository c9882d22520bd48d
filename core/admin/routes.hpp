// What the admin API answers to a request that the gate has let in.
#pragma once

#include "admin/controls.hpp"
#include "admin/http.hpp"

namespace culvert::admin {

/// The one path that anyone may ask for, with any method.
inline constexpr std::string_view health_path = "/healthz";

/// Failures become responses.
io::task<response> respond(controls& target, request asked);

} // namespace culvert::admin
