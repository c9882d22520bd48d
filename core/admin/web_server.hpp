// The admin API's listener and its connections, as the keys under `webServer` ask for them.
#pragma once

#include "admin/controls.hpp"

namespace culvert::admin {

/// Lives on the first loop.
class web_server : pinned {
public:
    explicit web_server(controls& target);
    ~web_server();

    /// Starts, moves, re-keys or stops. Throws `failure`, and has then changed nothing. An answer
    /// under way still arrives, so a request's own reload may call this.
    void configure(const session::setup& tools);

    /// Stops listening for good, and closes each connection once it owes no answer.
    void close();

private:
    class service;

    std::unique_ptr<service> service_;
};

} // namespace culvert::admin
