// Basic authentication (RFC 7617). Link culvert::http.
#pragma once

#include <culvert/value.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace culvert::http {

/// The value of WWW-Authenticate or Proxy-Authenticate.
inline constexpr std::string_view basic_challenge = R"(Basic realm="Restricted")";

struct credentials {
    std::string user;
    std::string password;

    [[nodiscard]] bool empty() const noexcept { return user.empty() && password.empty(); }

    /// Whether these are empty, or `offered` are the same. Compares in constant time.
    [[nodiscard]] bool admit(const credentials& offered) const noexcept;

    /// For a lease, so that the members of a group must have the same.
    [[nodiscard]] std::string as_terms() const {
        return std::to_string(user.size()) + ':' + user + password;
    }
};

/// What a proxy demands of its users.
[[nodiscard]] inline credentials credentials_of(value proxy) {
    return {.user = proxy["httpUser"].text(), .password = proxy["httpPassword"].text()};
}

/// From the value of Authorization or Proxy-Authorization. Empty unless it is well-formed Basic.
[[nodiscard]] credentials basic_credentials(std::string_view value);

} // namespace culvert::http
