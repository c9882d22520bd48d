// What is made with the secret key, or by chance. All of it throws `failure` if OpenSSL fails.
#pragma once

#include "messages.hpp"

namespace xtcp {

[[nodiscard]] std::string random_bytes(std::size_t count);

/// For a transaction or a sid, in frp's form.
[[nodiscard]] std::string new_id();

[[nodiscard]] std::int64_t unix_time() noexcept;

/// A probe is a random IV, and a framed NatHoleSid under AES-CFB.
class probe_cipher {
public:
    explicit probe_cipher(std::string_view secret);

    [[nodiscard]] std::string seal(const nat_hole_sid& probe) const;

    /// Nothing for a datagram that is no probe under this key.
    [[nodiscard]] std::optional<nat_hole_sid> open(std::string_view datagram) const;

private:
    [[nodiscard]] std::string apply(std::string_view iv, std::string_view bytes, bool seals) const;

    std::array<char, 16> key_;
};

inline constexpr std::size_t proof_size = 33;

/// What an end shows on the direct path: a byte of its wishes, and an HMAC of that, of its role and
/// of the TLS connection's binding. So it is worthless on any other connection, and to send back.
[[nodiscard]] std::string proof_of(std::string_view secret, bool by_owner, std::string_view binding,
                                   char wishes);

} // namespace xtcp
