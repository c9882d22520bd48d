// Who gets in: the rules for logins and for work connections. Each throws `failure` to refuse.
#pragma once

#include "server/shared_state.hpp"

namespace culvert::server {

/// A login that has passed.
struct admitted_client {
    wire::login login;
    verdict credentials;
    bool proved = false;
    std::shared_ptr<const session::authenticator> auth;
};

/// Checks a Login, or exchanges proofs on `connection` and reads the Login that follows them.
/// `first` is one of the two. A refused client has been told why, and its stream is finished.
io::task<admitted_client> admit_client(const shared_state& shared, const origin& from,
                                       stream& connection, wire::message first);

/// Finds the session that a work connection is for, and makes sure that it comes from there.
io::task<card_ptr> admit_work(const shared_state& shared, const origin& from,
                              const wire::new_work_conn& offered);

} // namespace culvert::server
