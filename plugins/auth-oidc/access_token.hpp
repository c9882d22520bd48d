// The token that a client shows. To the client it is opaque.
#pragma once

#include "jwt.hpp"
#include "renewed.hpp"

#include <culvert/value.hpp>

namespace culvert::oidc {

struct access_token {
    /// Leaves room for the rest of a login in a control message.
    static constexpr std::size_t longest = 9000;

    std::string text;

    /// By the wall clock, which goes on while a machine sleeps.
    wall_clock::time_point obtained = wall_clock::now();
    std::chrono::seconds lifetime{}; ///< 0 if it is not known.
};

/// The token, or the trouble if it cannot be sent.
[[nodiscard]] supplied<access_token> vetted(access_token token);

/// For `auth.oidc.tokenSource`.
[[nodiscard]] supplier<access_token> tokens_from_source(value key);

} // namespace culvert::oidc
