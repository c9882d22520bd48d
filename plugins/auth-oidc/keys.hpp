// The provider's public keys (RFC 7517), and checking a signature with them.
#pragma once

#include "jwt.hpp"

#include <vector>

namespace culvert::oidc {

/// Only those with a public key: neither `none` nor HMAC.
[[nodiscard]] bool is_known_algorithm(std::string_view name) noexcept;

/// Immutable, so any loop may use it.
class key_set {
public:
    static constexpr std::size_t most_keys = 100;

    /// Passes over keys that are weak, of an unknown kind or not for signatures. Throws `failure`
    /// if `document` is no key set, or has too many.
    explicit key_set(std::string_view document);

    [[nodiscard]] bool verifies(const jwt& token) const;

    [[nodiscard]] std::size_t size() const noexcept { return keys_.size(); }
    [[nodiscard]] wall_clock::time_point obtained() const noexcept { return obtained_; }

private:
    struct key {
        std::string id;
        std::string algorithm; ///< Empty if the provider names none.
        std::string kind;      ///< "RSA", or the name of a curve.
        std::string numbers;   ///< As a JWK.
    };

    std::vector<key> keys_;
    wall_clock::time_point obtained_ = wall_clock::now();
};

} // namespace culvert::oidc
