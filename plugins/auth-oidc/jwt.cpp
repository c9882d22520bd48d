#include "jwt.hpp"

#include "json.hpp"
#include "keys.hpp"

#include <orcania.h>

namespace culvert::oidc {
namespace {

/// For a provider whose clock is ahead of ours. As in frp, an expiry gets none.
constexpr double early_leeway_s = 300;

void demand(bool holds, const char* complaint) {
    if (!holds) {
        throw failure(complaint);
    }
}

bool is_compact_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '-' || letter == '_' || letter == '.';
}

/// With Rhonabwy's own decoder, so that these are the very bytes that it verifies.
json object_in(std::string_view part) {
    _o_datum decoded{};
    const on_exit release([&] { o_free(decoded.data); });
    demand(o_base64url_decode_alloc(reinterpret_cast<const unsigned char*>(part.data()),
                                    part.size(), &decoded) != 0,
           "it is not a JWT");
    auto object = parsed({reinterpret_cast<const char*>(decoded.data), decoded.size});
    demand(object.is_object(), "it is not a JWT");
    return object;
}

bool names_audience(const json& claimed, const std::string& audience) {
    const auto is_it = [&](const json& each) { return each.is_string() && each == audience; };
    return claimed.is_array() ? std::ranges::any_of(claimed, is_it) : is_it(claimed);
}

void check_times(const json& claims, wall_clock::time_point now) {
    const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
    const json& expiry = member(claims, "exp");
    demand(expiry.is_number(), "it has no time of expiry");
    demand(seconds < expiry.get<double>(), "it has expired");
    const json& start = member(claims, "nbf");
    demand(start.is_null() ||
               (start.is_number() && start.get<double>() <= seconds + early_leeway_s),
           "it is not valid yet");
}

} // namespace

jwt::jwt(std::string compact, const expectations& expected, wall_clock::time_point now)
    : whole(std::move(compact)) {
    const std::string_view all = whole;
    demand(std::ranges::count(all, '.') == 2 && std::ranges::all_of(all, is_compact_letter),
           "it is not a JWT");
    const auto first_dot = all.find('.');
    const json header = object_in(all.substr(0, first_dot));
    algorithm = text_at(header, "alg");
    key_id = text_at(header, "kid");
    demand(is_known_algorithm(algorithm), "it is not signed with RSA, ECDSA or EdDSA");
    // Rhonabwy would inflate a `zip` payload, without a limit and before it checks the signature.
    demand(!header.contains("crit") && !header.contains("zip"), "its header asks for an extension");

    const json claims = object_in(all.substr(first_dot + 1, all.rfind('.') - first_dot - 1));
    demand(expected.issuer.empty() || text_at(claims, "iss") == expected.issuer,
           "its issuer is not the server's auth.oidc.issuer");
    demand(expected.audience.empty() || names_audience(member(claims, "aud"), expected.audience),
           "its audience is not the server's auth.oidc.audience");
    if (expected.checks_times) {
        check_times(claims, now);
    }
    // Some providers give a token of the client-credentials grant no `sub`.
    subject = text_at(claims, claims.contains("sub") ? "sub" : "client_id");
    demand(!subject.empty(), "it has no subject");
}

} // namespace culvert::oidc
