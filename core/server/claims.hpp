// What only one session at a time may hold: run ids, client ids, proxy names and ports.
#pragma once

#include "io/loop.hpp"
#include "server/origin.hpp"
#include "session/authenticator.hpp"
#include "session/terms.hpp"

#include <culvert/abi/session.h>

#include <mutex>
#include <unordered_map>

namespace culvert::server {

class client_session;

/// A session as every thread may see it. It outlives the session in the hands of others.
struct session_card {
    io::loop* home = nullptr;
    origin from;
    std::string user;
    std::string identity;
    session::terms terms;

    /// The one that admitted it: a reload changes the credentials of later logins only.
    std::shared_ptr<const session::authenticator> auth;

    /// Null once the session has released everything. Only for use on `home`.
    client_session* live = nullptr;

    std::shared_ptr<culvert_session> for_plugins;
};

using card_ptr = std::shared_ptr<const session_card>;

/// Another session holds what was asked for.
class conflict : public failure {
public:
    conflict(const std::string& message, card_ptr holding)
        : failure(message), holder(std::move(holding)) {}

    card_ptr holder; ///< Null for a port that the host holds for many.
};

/// One kind of key. Any thread may use it.
class claims : pinned {
public:
    /// Holds `key` until the handle is released. Throws `conflict(complaint)`.
    [[nodiscard]] handle take(const std::string& key, const card_ptr& holder,
                              const std::string& complaint);

    /// Null if it is free.
    [[nodiscard]] card_ptr holder_of(const std::string& key) const;

private:
    class claim;

    mutable std::mutex lock_;
    std::unordered_map<std::string, card_ptr> holders_;
};

} // namespace culvert::server
