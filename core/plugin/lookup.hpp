// The host's side of abi/lookup.h.
#pragma once

#include "plugin/catalog.hpp"

#include <culvert/abi/lookup.h>

namespace culvert::plugin {

/// Makes `in_force` the catalog in which plugins find each other, for as long as it lives.
void offer_for_lookup(const std::shared_ptr<const catalog>& in_force);

[[nodiscard]] const culvert_lookup& lookup_table() noexcept;

} // namespace culvert::plugin
