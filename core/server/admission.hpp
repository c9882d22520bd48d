// Who gets in: the rules for logins, work connections and visitors. Each throws `failure` to
// refuse.
#pragma once

#include "server/shared_state.hpp"

#include <culvert/abi/visitor.h>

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

/// A visitor that has passed.
struct admitted_visitor {
    target_ptr proxy;
    card_ptr session; ///< Null for one that has none.
};

[[nodiscard]] admitted_visitor admit_visitor(shared_state& shared, const origin& from,
                                             const wire::new_visitor_conn& asked);

/// Holds a visitor to the proxy's `allowUsers` and, unless `signature` is null, its `secretKey`.
void check_visitor(const target& proxy, const std::string& user,
                   const culvert_signature* signature);

} // namespace culvert::server
