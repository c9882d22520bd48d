// Getting a token by the client-credentials grant (RFC 6749, section 4.4).
#pragma once

#include "access_token.hpp"

namespace culvert::oidc {

/// Throws `failure`.
[[nodiscard]] supplier<access_token> granted_tokens(value keys);

} // namespace culvert::oidc
