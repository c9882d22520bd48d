// A user of the tcpmux port, from the first byte until the relay takes over: the CONNECT request is
// read, routed and authorised, and only then answered.
#pragma once

#include <culvert/http/basic_auth.hpp>
#include <culvert/stream.hpp>

namespace culvert::tcpmux {

inline constexpr std::string_view table = "tcpmux";

struct settings {
    bool passthrough = false; ///< The local service gets the request, and answers it.
    std::string not_found_page;
};

/// Goes on by itself, also when the front has closed.
void serve_connect(stream user, std::shared_ptr<const settings> chosen);

} // namespace culvert::tcpmux
