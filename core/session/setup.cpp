#include "session/setup.hpp"

#include <fmt/core.h>

namespace culvert::session {

using namespace std::chrono_literals;

layer::layer(const plugin::provision& provided, culvert_side side, value config)
    : table_(&provided.table<culvert_layer>()),
      instance_(checked(table_->create, side, config.raw())) {}

stream layer::wrap(stream lower, std::string_view secret) const {
    return stream(checked(table_->wrap, instance_.get(), lower.release(), text(secret)));
}

bool layer::claims(std::uint8_t first_byte) const noexcept {
    return table_->claims == nullptr || table_->claims(instance_.get(), first_byte) != 0;
}

setup::setup(culvert_side side, std::shared_ptr<const config::configuration> config)
    : side_(side), config_(std::move(config)), auth_(side, *config_) {
    std::ignore = layer_for(role::encryption); // Every control connection needs it.
}

const layer& setup::layer_for(std::string_view role) const {
    const std::scoped_lock guard(lock_);
    if (const auto made = layers_.find(role); made != layers_.end()) {
        return made->second;
    }
    const auto* provided = config_->plugins().find_layer(role);
    if (provided == nullptr) {
        throw failure(fmt::format("no plugin provides {}", role));
    }
    return layers_.try_emplace(provided->role, *provided, side_, config()).first->second;
}

const layer* setup::security_for(const plugin::provision& transport) const {
    const bool wanted = side_ == CULVERT_SERVER || config()["transport"]["tls"]["enable"].boolean();
    return wanted ? missing_from(transport, role::security) : nullptr;
}

const layer* setup::multiplexing_for(const plugin::provision& transport) const {
    const bool wanted = config()["transport"]["tcpMux"].boolean();
    return wanted ? missing_from(transport, role::multiplexing) : nullptr;
}

const layer* setup::missing_from(const plugin::provision& transport, std::string_view role) const {
    const bool given = std::ranges::find(transport.gives, role) != transport.gives.end();
    return given ? nullptr : &layer_for(role);
}

std::optional<std::chrono::seconds> setup::heartbeat_timeout() const {
    const auto transport = config()["transport"];
    const std::chrono::seconds chosen(transport["heartbeatTimeout"].integer());
    if (chosen == 0s && !transport["tcpMux"].boolean()) {
        return 90s; // A multiplexer has pings of its own.
    }
    return chosen > 0s ? std::optional(chosen) : std::nullopt;
}

} // namespace culvert::session
