// The `minecraft` proxy type: game servers share a public port, and each leases its host names.

#include "handshake.hpp"

#include <culvert/proxy.hpp>

#include <set>

namespace {

class game_entry {
public:
    game_entry(culvert::entry host, culvert::value proxy, culvert::value /*server_config*/) {
        std::set<std::string> names;
        for (const auto name : proxy["hostNames"].elements()) {
            names.insert(minecraft::canonical(name.text()));
        }
        const auto port = proxy["remotePort"].integer<std::uint16_t>();
        const auto on_player = [host](culvert::stream player) { host.forward(std::move(player)); };
        std::string addresses;
        for (const auto& name : names) {
            leases_.push_back(host.listen_shared(port, name, minecraft::route, on_player));
            addresses += (addresses.empty() ? "" : ",") + culvert::host_and_port(name, port);
        }
        host.announce(addresses);
    }

private:
    std::vector<culvert::handle> leases_;
};

} // namespace

CULVERT_PLUGIN(culvert::proxy_type<game_entry>("minecraft"))
