// Finds the host name in the first bytes that a player of the Java edition sends.
#pragma once

#include <culvert/abi/stream.h>

#include <string>
#include <string_view>

namespace minecraft {

/// The one spelling of a name: in lower case, without a final dot, and without what Forge and
/// some proxies append behind a NUL.
[[nodiscard]] std::string canonical(std::string_view host_name);

/// A culvert_router.
culvert_status route(culvert_text first_bytes, char* name, std::size_t capacity) noexcept;

} // namespace minecraft
