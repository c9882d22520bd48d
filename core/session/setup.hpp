// A configuration together with the plugin instances that it calls for.
#pragma once

#include "config/changes.hpp"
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
inline constexpr std::string_view proxying = "proxying";
} // namespace role

struct destination;

/// An instance of a layer. It keeps its plugin loaded, as an `authenticator` does.
class layer {
public:
    layer(const plugin::provision& provided, culvert_side side, value config);

    /// Throws `failure`.
    [[nodiscard]] stream wrap(stream lower, std::string_view secret = {}) const;

    [[nodiscard]] bool claims(std::uint8_t first_byte) const noexcept;

private:
    std::shared_ptr<plugin::module> code_;
    const culvert_layer* table_;
    handle instance_;
};

/// The layer with that role. Throws `failure` if there is none.
[[nodiscard]] const plugin::provision& provider_of(const config::configuration& config,
                                                   std::string_view job);

/// Whether the config wants security or multiplexing that `transport` does not give.
[[nodiscard]] bool needs_layer(culvert_side side, value config, const plugin::provision& transport,
                               std::string_view job);

/// The transports that a server listens on.
[[nodiscard]] std::vector<const plugin::provision*>
listeners_in(const config::configuration& config);

/// The fronts that a server's config turns on.
[[nodiscard]] std::vector<const plugin::provision*> fronts_in(const config::configuration& config);

/// The auth method, transports, layers and resolver that connections are made of.
[[nodiscard]] std::vector<const plugin::provision*>
connection_parts(culvert_side side, const config::configuration& config);

/// Any loop may use it. It holds all of its plugins in memory, so hold it only while you use it.
class setup : pinned {
public:
    /// Throws `failure`.
    setup(culvert_side side, std::shared_ptr<const config::configuration> config);

    /// Shares with `running` the instances that `changed` does not touch.
    setup(const setup& running, std::shared_ptr<const config::configuration> config,
          const config::changes& changed);

    [[nodiscard]] const config::configuration& configuration() const noexcept { return *config_; }
    [[nodiscard]] const auto& shared_configuration() const noexcept { return config_; }
    [[nodiscard]] value config() const { return config_->root(); }
    [[nodiscard]] const std::shared_ptr<const authenticator>& auth() const noexcept {
        return auth_;
    }

    /// Loaded on first need. Throws `failure` if no plugin has the role.
    [[nodiscard]] const layer& layer_for(std::string_view role) const;

    /// The layers that connections of `transport` need on top, or null. Throw `failure`.
    [[nodiscard]] const layer* security_for(const plugin::provision& transport) const;
    [[nodiscard]] const layer* multiplexing_for(const plugin::provision& transport) const;

    /// Server: the envelope that starts with this byte, or null. Throws `failure`.
    [[nodiscard]] const layer* envelope_for(std::uint8_t first_byte) const;

    /// Client: the servers to try, in order. A reload that needs no login keeps their places.
    [[nodiscard]] const auto& destinations() const noexcept { return destinations_; }

    /// How long a peer may stay without a heartbeat; nothing if it is not checked.
    [[nodiscard]] std::optional<std::chrono::seconds> heartbeat_timeout() const;

private:
    void make_missing_instances();

    culvert_side side_;
    std::shared_ptr<const config::configuration> config_;
    std::shared_ptr<const authenticator> auth_;
    std::vector<std::shared_ptr<const destination>> destinations_;
    mutable std::mutex lock_;
    mutable std::map<std::string, std::shared_ptr<const layer>, std::less<>> layers_;
};

/// The setup that is in force. Any loop may read it, while a reload replaces it.
class current_setup : pinned {
public:
    explicit current_setup(std::shared_ptr<const setup> first) noexcept
        : setup_(std::move(first)) {}

    [[nodiscard]] std::shared_ptr<const setup> get() const {
        const std::scoped_lock guard(lock_);
        return setup_;
    }

    void replace(std::shared_ptr<const setup> fresh) {
        const std::scoped_lock guard(lock_);
        setup_.swap(fresh);
    }

private:
    mutable std::mutex lock_;
    std::shared_ptr<const setup> setup_;
};

} // namespace culvert::session
