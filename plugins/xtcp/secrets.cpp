#include "secrets.hpp"

#include <culvert/frp_keys.hpp>

#include <openssl/hmac.h>
#include <openssl/rand.h>

namespace xtcp {
namespace {

namespace openssl = culvert::openssl;

constexpr std::size_t iv_size = 16;

} // namespace

std::string random_bytes(std::size_t count) {
    std::string bytes(count, '\0');
    openssl::require(RAND_bytes(openssl::writable(bytes), openssl::length(bytes)),
                     "get randomness");
    return bytes;
}

std::string new_id() {
    return std::to_string(unix_time()) + openssl::hex(random_bytes(8));
}

std::int64_t unix_time() noexcept {
    return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
}

probe_cipher::probe_cipher(std::string_view secret) : key_(culvert::frp_cipher_key(secret)) {}

std::string probe_cipher::seal(const nat_hole_sid& probe) const {
    const auto iv = random_bytes(iv_size);
    return iv + apply(iv, framed(probe), true);
}

std::optional<nat_hole_sid> probe_cipher::open(std::string_view datagram) const {
    if (datagram.size() <= iv_size || datagram.size() > largest_frame) {
        return std::nullopt;
    }
    return probe_in(apply(datagram.substr(0, iv_size), datagram.substr(iv_size), false));
}

std::string probe_cipher::apply(std::string_view iv, std::string_view bytes, bool seals) const {
    constexpr auto doing = "the cipher of a probe";
    const openssl::owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> cipher(
        openssl::require(EVP_CIPHER_CTX_new(), doing));
    openssl::require(EVP_CipherInit_ex2(cipher.get(), EVP_aes_128_cfb128(),
                                        openssl::bytes({key_.data(), key_.size()}),
                                        openssl::bytes(iv), seals ? 1 : 0, nullptr),
                     doing);
    std::string result(bytes.size(), '\0');
    int written = 0;
    openssl::require(EVP_CipherUpdate(cipher.get(), openssl::writable(result), &written,
                                      openssl::bytes(bytes), openssl::length(bytes)),
                     doing);
    return result;
}

std::string proof_of(std::string_view secret, bool by_owner, std::string_view binding,
                     char wishes) {
    const auto key = "culvert xtcp proof 1 " + std::string(secret);
    const auto signed_text = std::string{by_owner ? 'o' : 'v', wishes}.append(binding);
    std::string mac(proof_size - 1, '\0');
    openssl::require(HMAC(EVP_sha256(), key.data(), openssl::length(key),
                          openssl::bytes(signed_text), signed_text.size(), openssl::writable(mac),
                          nullptr),
                     "HMAC");
    return wishes + mac;
}

} // namespace xtcp
