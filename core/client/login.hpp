// Logging in, and only to a server that has proved itself.
#pragma once

#include "session/setup.hpp"
#include "session/terms.hpp"

namespace culvert::client {

struct logged_in {
    stream carrier; ///< Empty without multiplexing.
    stream control; ///< Just past LoginResp.
    session::terms terms;
    std::size_t destination = 0; ///< Its place among the setup's.

    /// The certificate of a server that proved itself, which later connections must show too.
    std::string certificate;

    std::shared_ptr<const session::authenticator> auth;
};

/// The server has answered, and may say yes later.
class turned_away : public failure {
public:
    using failure::failure;
};

/// The session that a new one replaces.
struct predecessor {
    std::string run_id; ///< Empty the first time.
    bool carries_connections = false;
};

/// Tries the servers in order. Throws `session::refused` if each turns our credentials down or does
/// not prove itself, and else `failure`.
io::task<logged_in> log_in(std::shared_ptr<const session::setup> in_force, predecessor before);

} // namespace culvert::client
