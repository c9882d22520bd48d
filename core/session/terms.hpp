// What the two ends of a session have agreed on at login.
#pragma once

#include "io/relay.hpp"
#include "wire/messages.hpp"

namespace culvert::session {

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

/// The extensions that make sense on a connection with or without a carrier.
[[nodiscard]] inline std::vector<std::string> extensions_for(bool multiplexed) {
    using namespace wire::extension;
    return {std::string(half_close), std::string(server_ping), std::string(batches),
            std::string(notices), std::string(multiplexed ? server_streams : work_key)};
}

} // namespace culvert::session
