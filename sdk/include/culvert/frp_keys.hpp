// What frp makes of a token or a secret key. Link OpenSSL. Both functions throw `failure`.
#pragma once

#include <culvert/openssl.hpp>

#include <array>

namespace culvert {

/// `privilege_key` and `sign_key`. Whoever sees one can replay it.
[[nodiscard]] inline std::string frp_signature(const std::string& secret, std::int64_t timestamp) {
    const auto hashed = secret + std::to_string(timestamp);
    std::string digest(16, '\0');
    openssl::require(EVP_Digest(hashed.data(), hashed.size(), openssl::writable(digest), nullptr,
                                EVP_md5(), nullptr),
                     "MD5");
    return openssl::hex(digest);
}

/// For AES-128-CFB. Deriving it costs as much as a whole connection.
[[nodiscard]] inline std::array<char, 16> frp_cipher_key(std::string_view secret) {
    constexpr std::string_view salt = "frp";
    constexpr int rounds = 64;
    std::array<char, 16> key{};
    openssl::require(PKCS5_PBKDF2_HMAC_SHA1(secret.data(), openssl::length(secret),
                                            openssl::bytes(salt), openssl::length(salt), rounds,
                                            openssl::length(key), openssl::writable(key)),
                     "derive a key");
    return key;
}

} // namespace culvert
