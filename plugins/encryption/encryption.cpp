// frp's stream cipher, for the control connection and for proxies with `useEncryption`.
//
// AES-128-CFB, with each direction's random IV in clear just before its first byte. It hides
// bytes but does not detect changes to them: only verified TLS does that.

#include <culvert/filter.hpp>
#include <culvert/frp_keys.hpp>
#include <culvert/layer.hpp>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <map>
#include <mutex>

namespace {

using culvert::status;
using culvert::stream;
namespace openssl = culvert::openssl;

using block = std::array<char, 16>;
using cipher = openssl::owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free>;

constexpr std::size_t most_keys_kept = 256;

class encrypted final : public culvert::filter<encrypted> {
public:
    encrypted(stream lower, const block& key) noexcept : filter(std::move(lower)), key_(key) {}

    bool encode(std::string_view plain) {
        if (!encryptor_) {
            block iv{};
            if (RAND_bytes(openssl::writable(iv), openssl::length(iv)) != 1 ||
                !start(encryptor_, iv, true)) {
                return give_up();
            }
            output().append({iv.data(), iv.size()});
        }
        const bool good = apply(encryptor_, plain, output().prepare(plain.size()));
        output().commit(good ? plain.size() : 0);
        return good || give_up();
    }

    status read(std::span<char> into) {
        if (const auto started = read_iv(); started <= 0) {
            return started;
        }
        const auto result = lower().read(into);
        if (result > 0 && !apply(decryptor_, {into.data(), culvert::count_of(result)}, into)) {
            return fail(openssl::take_error());
        }
        return result;
    }

private:
    status read_iv() {
        while (iv_size_ < peer_iv_.size()) {
            const auto result = lower().read(std::span(peer_iv_).subspan(iv_size_));
            if (result == CULVERT_END && iv_size_ > 0) {
                return fail("the encrypted stream ends inside its IV");
            }
            if (result <= 0) {
                return result;
            }
            iv_size_ += culvert::count_of(result);
        }
        return decryptor_ || start(decryptor_, peer_iv_, false) ? 1 : fail(openssl::take_error());
    }

    bool start(cipher& direction, block& iv, bool encrypting) {
        cipher made(EVP_CIPHER_CTX_new());
        if (made && EVP_CipherInit_ex2(made.get(), EVP_aes_128_cfb128(), openssl::writable(key_),
                                       openssl::writable(iv), encrypting ? 1 : 0, nullptr) == 1) {
            direction = std::move(made);
        }
        return direction != nullptr;
    }

    static bool apply(const cipher& direction, std::string_view from, std::span<char> to) {
        int written = 0;
        return EVP_CipherUpdate(direction.get(), openssl::writable(to), &written,
                                openssl::bytes(from), openssl::length(from)) == 1;
    }

    bool give_up() {
        fail(openssl::take_error());
        return false;
    }

    block key_;
    block peer_iv_{};
    std::size_t iv_size_ = 0;
    cipher encryptor_;
    cipher decryptor_;
};

class encryption_layer {
public:
    [[nodiscard]] stream wrap(stream lower, std::string_view secret) const {
        const auto key = key_for(secret);
        return stream(new encrypted(std::move(lower), key));
    }

private:
    /// The same few secrets come again and again: the token, and visitors' keys.
    block key_for(std::string_view secret) const {
        const std::scoped_lock guard(lock_);
        if (const auto known = keys_.find(secret); known != keys_.end()) {
            return known->second;
        }
        if (keys_.size() >= most_keys_kept) {
            keys_.clear();
        }
        return keys_.emplace(secret, culvert::frp_cipher_key(secret)).first->second;
    }

    mutable std::mutex lock_;
    mutable std::map<std::string, block, std::less<>> keys_;
};

} // namespace

CULVERT_PLUGIN(culvert::layer_type<encryption_layer>("aes-cfb"))
