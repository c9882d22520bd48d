// The server's keys for virtual hosts. A connection keeps those that it was accepted under.
#pragma once

#include "networks.hpp"

#include <culvert/value.hpp>

#include <chrono>

namespace culvert::http {

/// How long a user may take over a head, once it has begun one.
inline constexpr std::chrono::seconds head_patience{60};

/// How long a user may send or take nothing, when it is the user's turn.
inline constexpr std::chrono::minutes idle_patience{5};

struct settings : loose_object {
    /// Throws `failure`.
    explicit settings(value config);

    std::chrono::seconds backend_patience;
    std::string not_found_page; ///< Empty for the built-in one.
    networks trusted_proxies;
    std::uint16_t https_port;
    mutable std::atomic<bool> retired = false; ///< The front that had these has closed.
};

} // namespace culvert::http
