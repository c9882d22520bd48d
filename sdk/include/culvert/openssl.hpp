// Small comforts for plugins that link OpenSSL.
#pragma once

#include <culvert/base.hpp>

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include <span>
#include <system_error>

namespace culvert::openssl {

template <auto Free>
struct deleter {
    void operator()(auto* object) const noexcept { Free(object); }
};

/// `owned<X509, X509_free>`
template <class T, auto Free>
using owned = std::unique_ptr<T, deleter<Free>>;

[[nodiscard]] inline const unsigned char* bytes(std::string_view data) noexcept {
    return reinterpret_cast<const unsigned char*>(data.data());
}

[[nodiscard]] inline unsigned char* writable(std::span<char> room) noexcept {
    return reinterpret_cast<unsigned char*>(room.data());
}

/// OpenSSL takes most lengths as int.
[[nodiscard]] inline int length(const auto& range) noexcept {
    return static_cast<int>(std::size(range));
}

/// The first cause of this thread's last failure, which is then forgotten.
[[nodiscard]] inline std::string take_error() {
    const auto code = ERR_get_error();
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) {
        return std::generic_category().message(ERR_GET_REASON(code));
    }
    const char* reason = ERR_reason_error_string(code);
    return reason != nullptr ? reason : "unknown error";
}

/// Throws `failure` unless `result` is a pointer or a positive number.
template <class T>
T require(T result, std::string_view doing) {
    const auto is_good = [&] {
        if constexpr (std::is_signed_v<T>) {
            return result > 0;
        } else {
            return static_cast<bool>(result);
        }
    };
    if (!is_good()) {
        throw failure(std::string(doing) + ": " + take_error());
    }
    return result;
}

/// In lower case.
[[nodiscard]] inline std::string hex(std::string_view data) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string written;
    for (const unsigned byte : std::span(bytes(data), data.size())) {
        written += {digits[byte / 16], digits[byte % 16]};
    }
    return written;
}

[[nodiscard]] inline std::string base64(std::string_view data) {
    std::string written(((data.size() + 2) / 3 * 4) + 1, '\0');
    EVP_EncodeBlock(writable(written), bytes(data), length(data));
    written.pop_back(); // It ends the text with a NUL.
    return written;
}

} // namespace culvert::openssl
