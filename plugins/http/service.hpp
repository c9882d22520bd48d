// The client's half of an `http` proxy. It relays, as the server does all the HTTP. Only toward
// frps does it look at what passes: frps_work.hpp says why.
#pragma once

#include <culvert/proxy.hpp>

namespace culvert::http {

class http_service : pinned {
public:
    /// Throws `failure`.
    http_service(service host, value proxy);
    ~http_service();

    void serve(stream work, const endpoints& user) const;

private:
    service host_;
    std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>(true);
    bool sends_proxy_header_;
    std::string refusal_; ///< What is logged if the server cannot redirect, and the proxy needs it.
    bool server_names_user_ = true; ///< In X-Forwarded-For, as no rule overwrites that.
};

} // namespace culvert::http
