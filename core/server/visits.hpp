// Relaying a visitor that has been admitted. Its leg has layers of its own, under the proxy's
// secret key, and the work connection those that the proxy asks for.
#pragma once

#include "server/admission.hpp"

#include <culvert/proxy.hpp>

namespace culvert::server {

struct visit {
    admitted_visitor who;
    wire::new_visitor_conn asked;
    endpoints ends{};
    std::shared_ptr<void>
        keeps_session; ///< From ending in a drain, which would cut frpc's streams.
};

/// Answers the visitor once there is a work connection for it, and takes `leg`. Throws `failure`;
/// if `leg` is still there then, nothing has been said on it.
io::task<> serve_visit(const session::current_setup& tools, stream& leg, visit admitted);

} // namespace culvert::server
