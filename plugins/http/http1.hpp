// The user's side of HTTP/1.
#pragma once

#include "user_context.hpp"

namespace culvert::http {

/// Serves `user`, which may be any stream, until it ends.
void serve_http1(stream user, entrance way_in);

} // namespace culvert::http
