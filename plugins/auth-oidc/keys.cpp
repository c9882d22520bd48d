#include "keys.hpp"

#include "json.hpp"

#include <rhonabwy.h>

#include <array>

namespace culvert::oidc {
namespace {

constexpr unsigned fewest_rsa_bits = 2048;
constexpr unsigned most_rsa_bits = 8192;

/// Each algorithm with the one kind of key that it may be used with.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kinds_by_algorithm{{
    {"RS256", "RSA"},
    {"RS384", "RSA"},
    {"RS512", "RSA"},
    {"PS256", "RSA"},
    {"PS384", "RSA"},
    {"PS512", "RSA"},
    {"ES256", "P-256"},
    {"ES384", "P-384"},
    {"ES512", "P-521"},
    {"EdDSA", "Ed25519"},
}};

using owned_jwk = std::unique_ptr<jwk_t, decltype(&r_jwk_free)>;

std::string_view kind_for(std::string_view algorithm) noexcept {
    for (const auto& [name, kind] : kinds_by_algorithm) {
        if (name == algorithm) {
            return kind;
        }
    }
    return {};
}

/// Null if it is not valid. Made for each use, as Rhonabwy's objects are not for sharing by
/// threads.
owned_jwk imported(const std::string& numbers) {
    jwk_t* raw = nullptr;
    r_jwk_init(&raw);
    owned_jwk made(raw, r_jwk_free);
    if (r_jwk_import_from_json_str(raw, numbers.c_str()) != RHN_OK) {
        made.reset();
    }
    return made;
}

/// Rhonabwy gets to see no certificate or URL that a key may come with.
std::string numbers_of(const json& published) {
    json numbers = json::object();
    for (const char* name : {"kty", "n", "e", "crv", "x", "y"}) {
        if (auto content = text_at(published, name); !content.empty()) {
            numbers[name] = std::move(content);
        }
    }
    return numbers.dump();
}

bool is_sound(const std::string& numbers, std::string_view kind) {
    const auto key = imported(numbers);
    unsigned bits = 0;
    if (!key || (static_cast<unsigned>(r_jwk_key_type(key.get(), &bits, R_FLAG_IGNORE_REMOTE)) &
                 unsigned{R_KEY_TYPE_PUBLIC}) == 0) {
        return false;
    }
    return kind == "RSA" ? bits >= fewest_rsa_bits && bits <= most_rsa_bits
                         : std::ranges::any_of(kinds_by_algorithm, [&](const auto& entry) {
                               return entry.second == kind;
                           });
}

} // namespace

bool is_known_algorithm(std::string_view name) noexcept {
    return !kind_for(name).empty();
}

key_set::key_set(std::string_view document) {
    const json whole = parsed(document);
    const json& listed = member(whole, "keys");
    if (!listed.is_array() || listed.size() > most_keys) {
        throw failure("expected a JSON set of at most " + std::to_string(most_keys) + " keys");
    }
    for (const json& published : listed) {
        key found{.id = text_at(published, "kid"),
                  .algorithm = text_at(published, "alg"),
                  .kind = text_at(published, "kty") == "RSA" ? "RSA" : text_at(published, "crv"),
                  .numbers = numbers_of(published)};
        const auto use = text_at(published, "use");
        if ((use.empty() || use == "sig") && is_sound(found.numbers, found.kind)) {
            keys_.push_back(std::move(found));
        }
    }
}

bool key_set::verifies(const jwt& token) const {
    jws_t* raw = nullptr;
    r_jws_init(&raw);
    const std::unique_ptr<jws_t, decltype(&r_jws_free)> signature(raw, r_jws_free);
    // With any other flag, it would trust keys that the token itself brings or points to.
    if (r_jws_advanced_compact_parsen(raw, token.whole.data(), token.whole.size(), R_PARSE_NONE,
                                      R_FLAG_IGNORE_REMOTE) != RHN_OK) {
        return false;
    }
    return std::ranges::any_of(keys_, [&](const key& each) {
        return (token.key_id.empty() || token.key_id == each.id) &&
               (each.algorithm.empty() || each.algorithm == token.algorithm) &&
               each.kind == kind_for(token.algorithm) &&
               r_jws_verify_signature(raw, imported(each.numbers).get(), R_FLAG_IGNORE_REMOTE) ==
                   RHN_OK;
    });
}

} // namespace culvert::oidc
