// The user's side of HTTP/2, and the ways into it.
//
//     h2.cpp        the connection: its stream, its loop and its timers
//     h2_session    nghttp2, which is handed bytes; the limits of a connection
//     h2_request    one of its streams, and the exchange that it drives
//     h2_head       that stream's fields, as an HTTP/1 request
#pragma once

#include "user_context.hpp"

#include <culvert/http/head.hpp>

namespace culvert::http {

/// As much of a client's preface as looks like an HTTP/1 head.
inline constexpr std::string_view h2_preface_head = "PRI * HTTP/2.0\r\n\r\n";

/// Serves `user` until it ends. The preface starts in `read_ahead`, or else in the stream.
void serve_h2(stream user, entrance way_in, std::string_view read_ahead = {});

/// Whether this is an `Upgrade: h2c` that we take. One with a body is served as HTTP/1.
[[nodiscard]] bool asks_for_h2c(const request_head& request);

/// Switches protocols, and answers such a request on stream 1. `head` is that as it was sent.
void serve_h2_upgraded(stream user, entrance way_in, std::string_view head,
                       std::string_view read_ahead);

} // namespace culvert::http
