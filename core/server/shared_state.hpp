// What all of a server's threads have in common.
#pragma once

#include "server/brokers.hpp"
#include "server/shared_ports.hpp"
#include "session/setup.hpp"

namespace culvert::server {

/// Longer than any valid name, and short enough that two fit in a reply with every byte escaped.
inline constexpr std::size_t longest_echo = 768;

class shared_state {
    std::mutex ports_lock_;
    std::map<std::string, ports, std::less<>> ports_;

public:
    explicit shared_state(std::shared_ptr<const session::setup> first) : setup(std::move(first)) {}

    session::current_setup setup;
    claims run_ids;
    claims client_ids;
    claims proxy_names;
    shared_ports routed_ports{ports_of("tcp")};
    routes public_routes; ///< Those that plugins lease and find.
    routes groups;
    brokers message_takers{setup};

    [[nodiscard]] ports& ports_of(std::string_view protocol) {
        const std::scoped_lock guard(ports_lock_);
        return ports_[std::string(protocol)];
    }

    /// What a client is told of a refusal.
    [[nodiscard]] std::string explain(const std::exception& cause, std::string summary) const {
        return setup.get()->config()["detailedErrorsToClient"].boolean() ? cause.what()
                                                                         : std::move(summary);
    }
};

} // namespace culvert::server
