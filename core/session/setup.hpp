// A configuration together with the plugin instances that it calls for.
#pragma once

#include "session/authenticator.hpp"

#include <culvert/abi/layer.h>
#include <culvert/stream.hpp>

#include <mutex>

namespace culvert::session {

/// The jobs that the core has layers do. It knows the roles, and never who fills them.
namespace role {
inline constexpr std::string_view security = "security";
inline constexpr std::string_view multiplexing = "multiplexing";
inline constexpr std::string_view encryption = "encryption";
inline constexpr std::string_view compression = "compression";
} // namespace role

class layer {
public:
    layer(const plugin::provision& provided, culvert_side side, value config);

    /// Throws `failure`.
    [[nodiscard]] stream wrap(stream lower, std::string_view secret = {}) const;

    [[nodiscard]] bool claims(std::uint8_t first_byte) const noexcept;

private:
    const culvert_layer* table_;
    handle instance_;
};

/// Any loop may use it.
class setup : pinned {
public:
    /// Throws `failure`.
    setup(culvert_side side, std::shared_ptr<const config::configuration> config);

    [[nodiscard]] const config::configuration& configuration() const noexcept { return *config_; }
    [[nodiscard]] value config() const { return config_->root(); }
    [[nodiscard]] const authenticator& auth() const noexcept { return auth_; }

    /// Loaded on first need. Throws `failure` if no plugin has the role.
    [[nodiscard]] const layer& layer_for(std::string_view role) const;

    /// The layers that connections of `transport` need on top, or null. Throw `failure`.
    [[nodiscard]] const layer* security_for(const plugin::provision& transport) const;
    [[nodiscard]] const layer* multiplexing_for(const plugin::provision& transport) const;

    /// How long a peer may stay without a heartbeat; nothing if it is not checked.
    [[nodiscard]] std::optional<std::chrono::seconds> heartbeat_timeout() const;

private:
    [[nodiscard]] const layer* missing_from(const plugin::provision& transport,
                                            std::string_view role) const;

    culvert_side side_;
    std::shared_ptr<const config::configuration> config_;
    authenticator auth_;
    mutable std::mutex lock_;
    mutable std::map<std::string_view, layer> layers_;
};

} // namespace culvert::session
