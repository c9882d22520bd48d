// Getting a user to a proxy, from any loop.
//
// The user moves to the session's loop, the work supply finds it a work connection, and the two are
// handed to a relay. In a group, the user's bytes stay unread until a member has come through, so
// trying another member replays nothing.
#pragma once

#include "server/routes.hpp"

#include <culvert/proxy.hpp>

namespace culvert::server {

/// Relays the user, or resets it and logs why.
void forward_user(const target_ptr& proxy, stream user);

/// The same, and goes on to the other members of a group.
void forward_user(const routes::choice& way, stream user);

/// A work connection on this loop. Throws `failure`, also if the session ends first.
io::task<stream> fetch_work(target_ptr proxy, endpoints user);

/// As in abi/proxy.h.
[[nodiscard]] handle request_work(target_ptr proxy, const endpoints& user, outcome_handler on_work);

/// Lets plugins find the proxies in `all`, until the handle is released.
[[nodiscard]] handle publish(routes& all);

} // namespace culvert::server
