// What all of a server's threads have in common.
#pragma once

#include "server/ports.hpp"
#include "session/setup.hpp"

namespace culvert::server {

struct shared_state {
    std::shared_ptr<const session::setup> setup;
    claims run_ids;
    claims client_ids;
    claims proxy_names;
    ports tcp_ports;

    /// What a client is told of a refusal.
    [[nodiscard]] std::string explain(const std::exception& cause, std::string summary) const {
        return setup->config()["detailedErrorsToClient"].boolean() ? cause.what()
                                                                   : std::move(summary);
    }
};

} // namespace culvert::server
