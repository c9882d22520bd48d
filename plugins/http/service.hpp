// The client's half of an `http` proxy. It relays, as the server does all the HTTP. Only toward
// frps does it look at what passes: frps_work.hpp says why.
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
    std::string refusal_; ///< What is logged if the server cannot redirect, and the proxy needs it.
    bool server_names_user_ = true; ///< In X-Forwarded-For, as no rule overwrites that.
};

} // namespace culvert::http
