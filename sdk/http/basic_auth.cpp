#include "lists.hpp"

#include <culvert/http/basic_auth.hpp>
#include <culvert/http/head.hpp>
#include <culvert/secret.hpp>

#include <boost/beast/core/detail/base64.hpp>

namespace culvert::http {

bool credentials::admit(const credentials& offered) const noexcept {
    const bool same_user = same_secret(offered.user, user);
    const bool same_password = same_secret(offered.password, password);
    return empty() || (same_user && same_password);
}

credentials basic_credentials(std::string_view value) {
    if (!same_token(take_until(' ', value), "Basic")) {
        return {};
    }
    value = trimmed(value);
    std::string decoded(value.size(), '\0');
    const auto [written, read] =
        boost::beast::detail::base64::decode(decoded.data(), value.data(), value.size());
    decoded.resize(written);
    const auto colon = decoded.find(':');
    if (colon == std::string::npos ||
        value.find_first_not_of('=', read) != std::string_view::npos) {
        return {};
    }
    return {.user = decoded.substr(0, colon), .password = decoded.substr(colon + 1)};
}

} // namespace culvert::http
