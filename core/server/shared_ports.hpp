// Public ports that the host holds for several proxies: those of a group, and those that a proxy
// type shares by name.
//
// Such a port is open for as long as any proxy has a lease on it. The host shows a user's first
// bytes to the type's router, if there is one, and sends the user to the loop of the proxy whose
// turn it is.
#pragma once

#include "plugin/catalog.hpp"
#include "server/ports.hpp"
#include "server/routes.hpp"

namespace culvert::server {

/// Any thread may use it. It outlives the loops.
class shared_ports : pinned {
public:
    struct router {
        std::shared_ptr<const plugin::provision> type;
        culvert_router find_name = nullptr; ///< Without one, the only name is the empty one.
    };

    struct request {
        std::uint16_t port = 0;
        std::string circle; ///< Those who ask for the same port and circle share it.
        std::string_view name;
        router routing;
        target_ptr proxy;
        stream_handler on_user;
    };

    explicit shared_ports(ports& all) noexcept : all_(&all) {}

    /// For the current loop. Throws `conflict` or `failure`.
    [[nodiscard]] public_port lease(request asked, value config);

    /// After a reload: moves the ports of this loop that `config` wants elsewhere, or closes them.
    void follow(value config);

    /// Waits until the ports that have lost their last lease are closed, whichever loop listens.
    io::task<> close_unused();

    /// The session of some proxy on that port, or null.
    [[nodiscard]] card_ptr any_holder(std::uint16_t number);

private:
    struct port {
        std::uint16_t asked = 0;
        std::size_t leases = 0;
        router routing; ///< That of the latest lease.
        io::loop* home = nullptr;
        std::string host;
        public_port listening;
    };

    void listen(const std::string& id, port& opening, value config);
    void release(const std::string& id);
    [[nodiscard]] std::map<std::string, io::loop*> unused_ports();
    void close_if_unused(const std::string& id);
    [[nodiscard]] router routing_of(const std::string& id);
    io::task<> route(std::string id, stream user);
    void send(const std::string& id, const std::string& name, stream user);

    ports* all_;
    routes names_; ///< A table for each port's id.
    std::mutex lock_;
    std::map<std::string, port> ports_;
};

} // namespace culvert::server
