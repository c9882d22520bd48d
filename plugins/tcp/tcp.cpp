// The `tcp` proxy type: a public port whose users are relayed, byte for byte, to a local service.

#include <culvert/proxy.hpp>

namespace {

class tcp_entry {
public:
    tcp_entry(culvert::entry host, culvert::value proxy, culvert::value /*config*/)
        : port_(host.listen(proxy["remotePort"].integer<std::uint16_t>(),
                            [host](culvert::stream user) { host.forward(std::move(user)); })) {
        host.announce(":" + std::to_string(port_.number));
    }

private:
    culvert::public_port port_;
};

} // namespace

CULVERT_PLUGIN(culvert::proxy_type<tcp_entry>("tcp"))
