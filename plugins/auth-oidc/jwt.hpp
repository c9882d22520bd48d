// A signed JSON Web Token (RFC 7519) taken apart, and the checks of what it claims.
//
// No failure quotes a token, or what was expected of it: the peer gets to read them.
#pragma once

#include <chrono>
#include <string>

namespace culvert::oidc {

using wall_clock = std::chrono::system_clock;

/// What is empty or false is not checked.
struct expectations {
    std::string issuer;
    std::string audience;
    bool checks_times = true;
};

/// None of it is to be believed until a key has verified the signature.
struct jwt {
    /// Throws `failure` unless `compact` is well-formed, and its claims are as expected.
    jwt(std::string compact, const expectations& expected, wall_clock::time_point now);

    std::string whole;
    std::string algorithm;
    std::string key_id;
    std::string subject; ///< Never empty.
};

} // namespace culvert::oidc
