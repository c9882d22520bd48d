// The `token` auth method: one secret that the server and its clients share.
//
// Toward frp the credential is frp's key, MD5(token, timestamp), which can be replayed. Two
// Culverts exchange proofs instead: HMACs of their TLS connection's binding, under a key that is
// slow to derive so that an impostor who receives one cannot test guesses quickly.

#include <culvert/auth.hpp>
#include <culvert/frp_keys.hpp>
#include <culvert/log.hpp>
#include <culvert/loop.hpp>
#include <culvert/openssl.hpp>

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <future>
#include <set>

namespace {

using culvert::claim;
using culvert::verdict;
using culvert::verdict_handler;
namespace openssl = culvert::openssl;

constexpr std::string_view proof_salt = "culvert token proof 1";

// scrypt's N and r: 16 MiB for a moment, which is what makes guessing on a GPU slow.
constexpr std::uint64_t proof_cost = 1 << 14;
constexpr std::uint64_t proof_block_size = 8;

constexpr std::size_t shortest_strong_token = 16;
constexpr std::size_t fewest_distinct_characters = 8;

/// Empty if OpenSSL fails.
std::string derive_proof_key(std::string_view token) noexcept {
    std::string key(SHA256_DIGEST_LENGTH, '\0');
    const int derived =
        EVP_PBE_scrypt(token.data(), token.size(), openssl::bytes(proof_salt), proof_salt.size(),
                       proof_cost, proof_block_size, 1, 0, openssl::writable(key), key.size());
    return derived == 1 ? key : std::string();
}

std::string proof_for(const claim& what, std::string_view key) {
    const std::string label = what.purpose == CULVERT_FOR_CLIENT_PROOF ? "client" : "server";
    const auto signed_text = label + what.binding + what.user;
    std::string mac(SHA256_DIGEST_LENGTH, '\0');
    const bool made = !key.empty() && HMAC(EVP_sha256(), key.data(), openssl::length(key),
                                           openssl::bytes(signed_text), signed_text.size(),
                                           openssl::writable(mac), nullptr) != nullptr;
    return made ? openssl::hex(mac) : std::string();
}

std::string mismatch_in(culvert_purpose purpose) {
    switch (purpose) {
    case CULVERT_FOR_SERVER_PROOF:
        return "the server does not know the token";
    case CULVERT_FOR_HEARTBEAT:
        return "token in heartbeat doesn't match token from configuration";
    case CULVERT_FOR_WORK:
        return "token in NewWorkConn doesn't match token from configuration";
    default:
        return "token in login doesn't match token from configuration";
    }
}

bool is_weak(std::string_view token) {
    return token.size() < shortest_strong_token ||
           std::set(token.begin(), token.end()).size() < fewest_distinct_characters;
}

class token_method {
public:
    token_method(culvert_side side, culvert::value config)
        : token_(config["auth"]["token"].text()) {
        if (token_.empty()) {
            return;
        }
        if (is_weak(token_)) {
            culvert::write_log(
                CULVERT_WARN,
                "auth.token is weak and could be guessed: use 16 or more random characters");
        }
        if (side == CULVERT_SERVER) {
            // Ahead of need, so that the first client does not wait for it.
            std::ignore =
                culvert::offload([key = proof_key_] { return key.get(); }, [](const auto&) {});
        }
    }

    [[nodiscard]] std::uint32_t traits() const noexcept {
        return token_.empty() ? CULVERT_AUTH_ANONYMOUS : CULVERT_AUTH_PROVES;
    }

    [[nodiscard]] culvert::handle sign(const claim& what, const verdict_handler& reply) const {
        return with_credential(what, [reply, secret = token_](const std::string& credential) {
            reply(credential.empty() ? verdict{.refusal = "cannot compute a proof"}
                                     : verdict{.credential = credential, .secret = secret});
        });
    }

    [[nodiscard]] culvert::handle check(const claim& what, const verdict_handler& reply) const {
        return with_credential(what, [what, reply, secret = token_](const std::string& right) {
            const bool matches =
                !right.empty() && right.size() == what.credential.size() &&
                CRYPTO_memcmp(right.data(), what.credential.data(), right.size()) == 0;
            reply(matches ? verdict{.secret = secret}
                          : verdict{.refusal = mismatch_in(what.purpose)});
        });
    }

private:
    /// Calls `use` with the right credential for a claim, or with an empty one if there is none.
    template <class Use>
    [[nodiscard]] culvert::handle with_credential(const claim& what, const Use& use) const {
        if (what.purpose != CULVERT_FOR_CLIENT_PROOF && what.purpose != CULVERT_FOR_SERVER_PROOF) {
            use(culvert::frp_signature(token_, what.timestamp));
        } else if (token_.empty()) {
            use({});
        } else if (proof_key_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
            use(proof_for(what, proof_key_.get()));
        } else {
            return culvert::offload([what, key = proof_key_] { return proof_for(what, key.get()); },
                                    use);
        }
        return nullptr;
    }

    std::string token_;

    /// Derived once, by the first who asks for it, on a thread that may block.
    std::shared_future<std::string> proof_key_ =
        std::async(std::launch::deferred, derive_proof_key, token_);
};

} // namespace

CULVERT_PLUGIN(culvert::auth_method<token_method>("token"))
