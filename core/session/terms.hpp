// What the two ends of a session have agreed on at login.
#pragma once

#include "io/relay.hpp"
#include "plugin/catalog.hpp"
#include "wire/messages.hpp"

#include <culvert/abi/proxy.h>

namespace culvert::session {

/// An extension: on a work connection of a proxy in a group, the client sends one byte once it has
/// reached the local service. Until then, the server can give the user to another member.
inline constexpr std::string_view dial_reports = "dial-reports";

struct terms {
    std::string run_id;
    std::vector<std::string> extensions; ///< Empty toward frp.
    std::string secret;                  ///< Keys the control's and the proxies' encryption.
    std::string work_key;
    bool proved = false; ///< Both ends proved the secret, so no replayable key is ever sent.

    [[nodiscard]] bool has(std::string_view extension) const {
        return std::ranges::find(extensions, extension) != extensions.end();
    }

    [[nodiscard]] io::tunnel_end end_of_work() const {
        return has(wire::extension::half_close) ? io::tunnel_end::half_close
                                                : io::tunnel_end::full_close;
    }
};

/// The extensions that make sense on a connection with or without a carrier, and those of plugins.
[[nodiscard]] inline std::vector<std::string> extensions_for(bool multiplexed,
                                                             const plugin::catalog& plugins) {
    using namespace wire::extension;
    std::vector offered{
        std::string(half_close),   std::string(server_ping),
        std::string(batches),      std::string(notices),
        std::string(dial_reports), std::string(multiplexed ? server_streams : work_key)};
    for (const auto* type : plugins.all(CULVERT_PROXY_ID)) {
        offered.insert(offered.end(), type->offers.begin(), type->offers.end());
    }
    return offered;
}

} // namespace culvert::session
