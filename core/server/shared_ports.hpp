// Public ports that many proxies share, each under a name.
//
// The host holds such a port for as long as any name on it is leased. It shows a user's first bytes
// to the proxy type's router, and sends the user to the loop of the proxy that this names.
#pragma once

#include "plugin/catalog.hpp"
#include "server/ports.hpp"

namespace culvert::server {

/// Any thread may use it. It outlives the loops.
class shared_ports : pinned {
public:
    struct router {
        std::shared_ptr<const plugin::provision> type;
        culvert_router find_name = nullptr;
    };

    explicit shared_ports(ports& all) noexcept : all_(&all) {}

    /// Leases `asked.proxy_name` on `asked.port`, for the current loop. Throws `conflict` or
    /// `failure`.
    [[nodiscard]] handle lease(ports::request asked, router routing, value config);

private:
    struct destination {
        io::loop* home = &io::loop::current();
        stream_handler on_user; ///< Empty once the lease is over. Only for use on `home`.
    };

    struct port {
        io::loop* home = &io::loop::current();
        std::string host;
        router routing; ///< That of the latest lease.
        std::map<std::string, std::shared_ptr<destination>> names;
        handle listening;
    };

    void release(std::uint16_t number, const std::string& name,
                 const std::shared_ptr<destination>& leased);
    void close_if_unused(std::uint16_t number);
    io::task<> route(std::uint16_t number, stream user);
    io::task<std::string> read_name(std::uint16_t number, stream& user);
    void send(std::uint16_t number, const std::string& name, stream user);

    ports* all_;
    claims holders_;
    std::mutex lock_;
    std::map<std::uint16_t, port> ports_;
};

} // namespace culvert::server
