// Who may use the admin API. It judges by a request's head alone, before any routing.
#pragma once

#include "admin/http.hpp"

namespace culvert::admin {

struct gate {
    std::string own_host; ///< The address that the server listens on, as the config has it.
    std::string user;
    std::string password;

    /// The answer for a request that may not pass; nothing for one that may.
    [[nodiscard]] std::optional<response> refusal(const request& asked, const address& peer) const;

    bool operator==(const gate&) const = default;
};

} // namespace culvert::admin
