// What all of a server's threads have in common.
#pragma once

#include "server/shared_ports.hpp"
#include "session/setup.hpp"

namespace culvert::server {

struct shared_state {
    explicit shared_state(std::shared_ptr<const session::setup> first) : setup(std::move(first)) {}

    session::current_setup setup;
    claims run_ids;
    claims client_ids;
    claims proxy_names;
    ports tcp_ports;
    shared_ports routed_ports{tcp_ports};

    /// What a client is told of a refusal.
    [[nodiscard]] std::string explain(const std::exception& cause, std::string summary) const {
        return setup.get()->config()["detailedErrorsToClient"].boolean() ? cause.what()
                                                                         : std::move(summary);
    }
};

} // namespace culvert::server
