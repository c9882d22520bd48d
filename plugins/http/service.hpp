// The client's half of an `http` proxy. It relays, as the server does all the HTTP.
//
// But frps sends many users' requests over one work connection, whose PROXY header names only one
// of them. So toward frps, a proxy with PROXY headers lets each carry a single request.
#pragma once

#include <culvert/proxy.hpp>

namespace culvert::http {

class http_service {
public:
    /// Throws `failure`.
    http_service(service host, value proxy);

    void serve(stream work, const endpoints& user) const;

private:
    service host_;
    bool sends_proxy_header_;
    bool server_names_user_ = true; ///< In X-Forwarded-For, as no rule overwrites that.
};

} // namespace culvert::http
