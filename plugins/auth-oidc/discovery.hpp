// Getting the provider's keys: its discovery document says where they are.
#pragma once

#include "keys.hpp"
#include "renewed.hpp"

#include <culvert/value.hpp>

namespace culvert::oidc {

/// It logs each failure. Throws `failure`.
[[nodiscard]] supplier<key_set> discovered_keys(value keys);

} // namespace culvert::oidc
