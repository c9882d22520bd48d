// The `newtype` proxy type: a public port whose users are relayed to a local service.

#include <culvert/proxy.hpp>

namespace {

/// The server's half of one proxy. It lives while the proxy is open, and throws to refuse it.
class public_entry {
public:
    public_entry(culvert::entry host, culvert::value proxy, culvert::value /*server_config*/)
        : host_(host) {
        port_ = host_.listen(proxy["remotePort"].integer<std::uint16_t>(),
                             [this](culvert::stream user) { on_user(std::move(user)); });
        host_.announce(":" + std::to_string(port_.number));
    }

private:
    /// Look at the user here, wrap the stream, or drop it to turn the user away.
    void on_user(culvert::stream user) const { host_.forward(std::move(user)); }

    culvert::entry host_;
    culvert::public_port port_;
};

} // namespace

// A second class would be the client's half. The default passes bytes to the local service.
CULVERT_PLUGIN(culvert::proxy_type<public_entry>("newtype"))
