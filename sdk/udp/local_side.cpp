#include <culvert/datagram.hpp>
#include <culvert/udp/flow_table.hpp>
#include <culvert/udp/link.hpp>
#include <culvert/udp/local_side.hpp>

#include <sys/resource.h>

namespace culvert::udp {
namespace {

constexpr auto pause_between_lookups = std::chrono::seconds(1);

/// Flows leave half of the descriptors to the rest of the process.
std::size_t most_sockets(std::size_t wanted) noexcept {
    rlimit allowed{};
    return ::getrlimit(RLIMIT_NOFILE, &allowed) == 0
               ? std::min<std::size_t>(wanted, allowed.rlim_cur / 2)
               : wanted;
}

/// Serves one work connection, and owns itself.
class local_side : loose_object {
public:
    local_side(service host, local_settings settings, const codec& format, stream work)
        : host_(host), hold_(host.hold()), settings_(std::move(settings)),
          losses_(settings_.proxy_name,
                  [host](std::string_view name, std::uint64_t by) { host.count(name, by); }),
          link_(link::role::local_end, format, settings_.bounds, losses_,
                {.on_packet = bind<&local_side::on_packet>(this),
                 .on_end = bind<&local_side::on_link_end>(this)}),
          flows_(most_sockets(settings_.bounds.most_flows), settings_.bounds.flow_timeout),
          unserved_(host.count_traffic(std::move(work))) {
        look_up();
    }

private:
    struct flow {
        local_side* side;
        endpoints user;
        std::string zone;
        address target;
        udp_socket socket;
        std::string header; ///< The PROXY header, while one is owed.

        void on_datagrams(std::span<const datagram> replies) const { side->reply(*this, replies); }
        void on_socket_events(std::uint32_t events) { side->on_trouble(*this, events); }
    };

    void look_up() {
        next_lookup_ = clock::time_point::max();
        lookup_ = resolve_name(settings_.host, settings_.port,
                               [this](auto found, auto reason) { on_looked_up(found, reason); });
    }

    void on_looked_up(std::span<const address> found, std::string_view reason) {
        next_lookup_ = clock::now() + pause_between_lookups;
        if (found.empty()) {
            losses_.warn("local service refused", reason);
        } else if (!std::ranges::is_permutation(found, targets_, same_ip)) {
            targets_.assign(found.begin(), found.end());
            std::ranges::stable_partition(targets_, is_v4);
        }
        if (targets_.empty()) {
            delete this;
        } else if (unserved_) {
            link_.attach(std::move(unserved_));
        }
    }

    void on_packet(const packet& incoming) {
        auto* way = flows_.from_user(incoming.user);
        way = way != nullptr ? way : open_flow(incoming);
        if (way == nullptr || !send(*way, incoming.payload)) {
            losses_.dropped();
        }
    }

    flow* open_flow(const packet& first) {
        const auto target = targets_.front();
        culvert_error error; // NOLINT(*-member-init): set on failure.
        udp_socket socket({.peer = target,
                           .receive_buffer = socket_buffer_size,
                           .send_buffer = socket_buffer_size},
                          error);
        if (!socket) {
            flows_.evict(); // Descriptors or ports may have run out.
            give_up_on(target, error.message);
            return nullptr;
        }
        // frps does not say where the user sent to, and frpc then names the local service.
        const auto& [source, asked] = first.user;
        auto header = host_.proxy_header({source, asked.port != 0 ? asked : target}, true);
        auto& opened = flows_.add(first.user, this, first.user, std::string(first.zone), target,
                                  std::move(socket), std::move(header));
        opened.socket.watch(&opened);
        return &opened;
    }

    /// False if the socket has no room.
    bool send(flow& way, std::string_view payload) {
        if (way.header.empty()) {
            return way.socket.send({.payload = text(payload)});
        }
        const auto size = way.header.size() + payload.size();
        if (size > largest_datagram) {
            losses_.too_large(payload.size(), "a datagram with a PROXY header");
            return true;
        }
        const auto room = way.socket.reserve(size);
        if (room.empty()) {
            return false;
        }
        std::ranges::copy(payload, std::ranges::copy(way.header, room.begin()).out);
        if (!settings_.header_on_every_datagram) {
            way.header.clear();
        }
        return way.socket.send({.payload = {room.data(), size}});
    }

    void reply(const flow& way, std::span<const datagram> replies) {
        flows_.to_user(way.user);
        for (const auto& each : replies) {
            link_.send({.user = way.user, .zone = way.zone, .payload = view(each.payload)});
        }
        link_.flush();
    }

    /// A flow that is refused ends, so a service that comes back gets a PROXY header again.
    void on_trouble(flow& way, std::uint32_t events) {
        losses_.dropped(way.socket.take_losses());
        if ((events & (CULVERT_UDP_REFUSED | CULVERT_UDP_UNREACHABLE)) != 0) {
            const bool refused = (events & CULVERT_UDP_REFUSED) != 0;
            losses_.dropped();
            give_up_on(way.target,
                       to_text(way.target) + (refused ? " is closed" : " is unreachable"));
            flows_.erase(way.user);
        }
    }

    /// New flows try the name's next address, and the name may stand for others by now.
    void give_up_on(const address& target, std::string_view reason) {
        losses_.warn("local service refused", reason);
        if (same_ip(target, targets_.front())) {
            std::ranges::rotate(targets_, std::next(targets_.begin()));
        }
        if (clock::now() >= next_lookup_) {
            look_up();
        }
    }

    void on_link_end(std::string_view reason) {
        losses_.debug("work connection ended", reason);
        delete this;
    }

    /// The server asks for a new connection, which reaches the service's successor.
    void on_retired() { on_link_end("the proxy has changed"); }
    void on_shutdown() { on_link_end("the client is shutting down"); }

    service host_;
    handle hold_;
    handle retirement_ = host_.watch(bind<&local_side::on_retired>(this));
    handle shutdown_ = watch_shutdown(bind<&local_side::on_shutdown>(this));
    local_settings settings_;
    tally losses_;
    link link_;
    flow_table<flow> flows_;
    stream unserved_;              ///< Until the first lookup has answered.
    std::vector<address> targets_; ///< The one in use is first.
    handle lookup_;
    clock::time_point next_lookup_;
};

} // namespace

local_settings local_settings::from(value proxy, value config) {
    const auto version = proxy["transport"]["proxyProtocolVersion"].text();
    const bool on_every = proxy["proxyProtocolEveryDatagram"].boolean();
    if (version == "v1") {
        throw failure("transport.proxyProtocolVersion: only v2 can describe a UDP user");
    }
    if (on_every && version.empty()) {
        throw failure("proxyProtocolEveryDatagram needs transport.proxyProtocolVersion");
    }
    return {.proxy_name = proxy["name"].text(),
            .host = proxy["localIP"].text(),
            .port = proxy["localPort"].integer<std::uint16_t>(),
            .header_on_every_datagram = on_every,
            .bounds = limits::from(config)};
}

void serve_locally(service host, const local_settings& settings, const codec& format, stream work) {
    new local_side(host, settings, format, std::move(work));
}

} // namespace culvert::udp
