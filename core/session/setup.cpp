#include "session/setup.hpp"

#include "session/destination.hpp"

#include <culvert/abi/front.h>
#include <culvert/abi/transport.h>

#include <fmt/core.h>

namespace culvert::session {

using namespace std::chrono_literals;

namespace {

const plugin::provision& auth_method_in(const config::configuration& config) {
    return *config.plugins().find(CULVERT_AUTH_ID, config.root()["auth"]["method"].text());
}

bool is_turned_on(const plugin::provision& listener, value config) {
    const auto key = config.at_path(listener.listens_if);
    return listener.listens_if.empty() || key.boolean() || !key.text().empty() ||
           !key.elements().empty();
}

using part_list = std::vector<const plugin::provision*>;

void add_server_parts(const config::configuration& config, part_list& parts) {
    for (const auto* transport : listeners_in(config)) {
        parts.push_back(transport);
        for (const auto job : {role::security, role::multiplexing}) {
            if (needs_layer(CULVERT_SERVER, config.root(), *transport, job)) {
                parts.push_back(&provider_of(config, job));
            }
        }
    }
}

void add_client_parts(const config::configuration& config, part_list& parts) {
    for (const auto& server : config::servers_in(config.root(), config.plugins())) {
        parts.push_back(server.dialer);
        for (const auto& job : roles_toward(server, config.root())) {
            parts.push_back(&provider_of(config, job));
        }
        if (needs_layer(CULVERT_CLIENT, config.root(), *server.transport, role::multiplexing)) {
            parts.push_back(&provider_of(config, role::multiplexing));
        }
    }
    if (const auto* resolver = resolver_in(config)) {
        parts.push_back(resolver);
    }
}

} // namespace

bool needs_layer(culvert_side side, value config, const plugin::provision& transport,
                 std::string_view job) {
    const auto wishes = config["transport"];
    const bool wanted = job == role::security
                            ? side == CULVERT_SERVER || wishes["tls"]["enable"].boolean()
                            : wishes["tcpMux"].boolean();
    return wanted && std::ranges::find(transport.gives, job) == transport.gives.end();
}

const plugin::provision& provider_of(const config::configuration& config, std::string_view job) {
    const auto* provided = config.plugins().find_layer(job);
    if (provided == nullptr) {
        throw failure(fmt::format("no plugin provides {}", job));
    }
    return *provided;
}

std::vector<const plugin::provision*> listeners_in(const config::configuration& config) {
    auto transports = config.plugins().all(CULVERT_TRANSPORT_ID);
    std::erase_if(transports, [&](const auto* each) {
        return each->listens_if.empty() || !is_turned_on(*each, config.root());
    });
    return transports;
}

std::vector<const plugin::provision*> fronts_in(const config::configuration& config) {
    auto fronts = config.plugins().all(CULVERT_FRONT_ID);
    std::erase_if(fronts, [&](const auto* each) { return !is_turned_on(*each, config.root()); });
    return fronts;
}

std::vector<const plugin::provision*> connection_parts(culvert_side side,
                                                       const config::configuration& config) {
    std::vector parts{&auth_method_in(config), &provider_of(config, role::encryption)};
    if (side == CULVERT_SERVER) {
        add_server_parts(config, parts);
    } else {
        add_client_parts(config, parts);
    }
    return parts;
}

layer::layer(const plugin::provision& provided, culvert_side side, value config)
    : code_(provided.owner), table_(&provided.table<culvert_layer>()),
      instance_(checked(table_->create, side, config.raw())) {}

stream layer::wrap(stream lower, std::string_view secret) const {
    return stream(checked(table_->wrap, instance_.get(), lower.release(), text(secret)));
}

bool layer::claims(std::uint8_t first_byte) const noexcept {
    return table_->claims == nullptr || table_->claims(instance_.get(), first_byte) != 0;
}

setup::setup(culvert_side side, std::shared_ptr<const config::configuration> config)
    : side_(side), config_(std::move(config)) {
    make_missing_instances();
}

setup::setup(const setup& running, std::shared_ptr<const config::configuration> config,
             const config::changes& changed)
    : side_(running.side_), config_(std::move(config)) {
    const auto is_kept = [&](const plugin::provision* now, const plugin::provision& before) {
        return now != nullptr && now->owner == before.owner && !changed.connection &&
               !changed.outdates(*now);
    };
    if (is_kept(&auth_method_in(*config_), auth_method_in(*running.config_))) {
        auth_ = running.auth_;
    }
    {
        const std::scoped_lock guard(running.lock_);
        for (const auto& [job, made] : running.layers_) {
            if (is_kept(config_->plugins().find_layer(job), provider_of(*running.config_, job))) {
                layers_.emplace(job, made);
            }
        }
    }
    make_missing_instances();
}

/// Now, so that a bad certificate file stops a start or a reload, and not the first connection.
void setup::make_missing_instances() {
    if (!auth_) {
        auth_ = std::make_shared<authenticator>(auth_method_in(*config_), side_, config());
    }
    for (const auto* part : connection_parts(side_, *config_)) {
        // A client's other layers depend on the server's name, and belong to a destination.
        if (part->role == role::encryption || part->role == role::multiplexing ||
            (side_ == CULVERT_SERVER && !part->role.empty())) {
            std::ignore = layer_for(part->role);
        }
    }
    if (side_ == CULVERT_CLIENT) {
        for (auto& server : config::servers_in(config(), config_->plugins())) {
            destinations_.push_back(std::make_shared<destination>(*config_, std::move(server)));
        }
    }
}

const layer& setup::layer_for(std::string_view role) const {
    const std::scoped_lock guard(lock_);
    auto made = layers_.find(role);
    if (made == layers_.end()) {
        made = layers_
                   .emplace(role,
                            std::make_shared<layer>(provider_of(*config_, role), side_, config()))
                   .first;
    }
    return *made->second;
}

const layer* setup::security_for(const plugin::provision& transport) const {
    return needs_layer(side_, config(), transport, role::security) ? &layer_for(role::security)
                                                                   : nullptr;
}

const layer* setup::multiplexing_for(const plugin::provision& transport) const {
    return needs_layer(side_, config(), transport, role::multiplexing)
               ? &layer_for(role::multiplexing)
               : nullptr;
}

const layer* setup::envelope_for(std::uint8_t first_byte) const {
    for (const auto* each : config_->plugins().all(CULVERT_LAYER_ID)) {
        if (each->opens_with.starts_with(static_cast<char>(first_byte))) {
            return &layer_for(each->role);
        }
    }
    return nullptr;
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
