// The HTTP exchange that opens a WebSocket, with no I/O.
#pragma once

#include <culvert/value.hpp>

namespace culvert::websocket {

/// All of a client's request but its key and its empty line. Throws `failure`.
[[nodiscard]] std::string request_from(value config);

/// `nonce` is 16 random bytes in base64.
[[nodiscard]] std::string with_key(std::string_view request, std::string_view nonce);

/// Why the head of the server's answer is no yes to that request; else empty.
[[nodiscard]] std::string objection_to(std::string_view head, std::string_view nonce);

struct verdict {
    std::string response;
    std::string refusal; ///< Empty if the request is accepted.

    /// It shows signs of a front proxy or a browser, so the peer's address is not the sender's.
    bool is_forwarded = false;
};

/// What a server that listens on `path` makes of a request's head.
[[nodiscard]] verdict judge(std::string_view head, std::string_view path);

} // namespace culvert::websocket
