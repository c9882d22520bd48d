// The least that passes for a web server: `GET /N` is answered with N bytes of the pattern, and
// `PUT /N` must bring as many. Connections are kept, and requests come one at a time.
#pragma once

#include "event_loop.hpp"
#include "role.hpp"

#include <memory>

namespace culvert::load {

std::unique_ptr<role> make_web_backend(event_loop& loop, std::uint16_t port);

} // namespace culvert::load
