// The host's side of the ABI. `culvert::host()` serves its tables; these are the objects behind the
// tables for proxies, visitors and routes, which the server and the client derive from.
#pragma once

#include "io/loop.hpp"

#include <culvert/abi/visitor.h>
#include <culvert/proxy.hpp>

/// abi/session.h describes each call.
struct culvert_session : culvert::pinned {
    [[nodiscard]] virtual bool peer_has(std::string_view extension) const = 0;

    virtual bool send(char type, std::string_view body) = 0;

    virtual culvert::handle watch(culvert::callback<std::uint8_t, culvert_text> on_message) = 0;
    [[nodiscard]] virtual culvert::value config() const = 0;
    [[nodiscard]] virtual std::string user() const = 0;

protected:
    ~culvert_session() = default;
};

/// abi/visitor.h describes each call.
struct culvert_visitor : culvert::pinned {
    virtual void forward_user(culvert::stream user) = 0;
    virtual culvert::handle connect(culvert::outcome_handler on_connected) = 0;
    virtual void relay(culvert::stream user, culvert::stream leg, std::uint32_t bits) = 0;
    virtual void fall_back(culvert::stream user) = 0;
    [[nodiscard]] virtual const std::string& proxy_name() const = 0;
    [[nodiscard]] virtual culvert_session& session() const = 0;
    virtual void set_status(std::string_view word, std::string_view remote_address,
                            std::string_view error) = 0;
    virtual void count(std::string_view counter, std::uint64_t by) = 0;
    virtual culvert::stream count_traffic(culvert::stream leg) = 0;

protected:
    ~culvert_visitor() = default;
};

/// abi/proxy.h describes each call.
struct culvert_entry : culvert::pinned {
    virtual culvert::public_port listen(std::uint16_t port, culvert::stream_handler on_user) = 0;
    virtual culvert::handle listen_shared(std::uint16_t port, std::string_view name,
                                          culvert_router router,
                                          culvert::stream_handler on_user) = 0;
    virtual culvert::public_port lease_port(std::string_view protocol, std::uint16_t port,
                                            culvert::port_binder open) = 0;
    virtual culvert::handle lease_route(const culvert_route_key& key, std::string_view terms) = 0;
    virtual void announce(std::string_view address) = 0;
    virtual void forward_user(culvert::stream user) = 0;
    virtual culvert::handle request_work(const culvert::endpoints& user,
                                         culvert::outcome_handler on_work) = 0;
    [[nodiscard]] virtual bool peer_has(std::string_view extension) const = 0;
    virtual void count(std::string_view counter, std::uint64_t by) = 0;

protected:
    ~culvert_entry() = default;
};

struct culvert_service : culvert::pinned {
    virtual void forward_work(culvert::stream work, const culvert::endpoints& user) = 0;
    [[nodiscard]] virtual bool peer_has(std::string_view extension) const = 0;
    virtual void count(std::string_view counter, std::uint64_t by) = 0;
    virtual culvert::stream count_traffic(culvert::stream work) = 0;
    [[nodiscard]] virtual std::string proxy_header(const culvert::endpoints& user,
                                                   bool for_datagrams) const = 0;
    virtual culvert::handle hold() = 0;
    virtual culvert::handle watch(culvert::callback<> on_retired) = 0;
    [[nodiscard]] virtual culvert::value config() const = 0;
    [[nodiscard]] virtual culvert_session& session() const = 0;
    virtual void forward_leg(culvert::stream leg, std::uint32_t bits,
                             const culvert::endpoints& user) = 0;

protected:
    ~culvert_service() = default;
};

/// abi/route.h describes each call.
struct culvert_route : culvert::pinned {
    virtual ~culvert_route() = default;

    [[nodiscard]] virtual culvert_route* alternative() const = 0;
    [[nodiscard]] virtual culvert_route* copy() const = 0;
    [[nodiscard]] virtual bool is_open() const = 0;
    [[nodiscard]] virtual bool peer_has(std::string_view extension) const = 0;
    [[nodiscard]] virtual culvert::io::loop& home() const = 0;
    [[nodiscard]] virtual const culvert_value* definition() const = 0;
    virtual void forward_user(culvert::stream user) const = 0;
    [[nodiscard]] virtual culvert::handle request_work(const culvert::endpoints& user,
                                                       culvert::outcome_handler on_work) const = 0;
    virtual void relay(culvert::stream user, culvert::stream work) const = 0;
    [[nodiscard]] virtual culvert_handle* attachment(const void* tag) const = 0;
    virtual void attach(const void* tag, culvert::handle state) const = 0;
    [[nodiscard]] virtual culvert_session& session() const = 0;

    /// As `admits` in abi/visitor.h. Throws `failure` to refuse.
    virtual void admit(const std::string& user, const culvert_signature* signature) const = 0;
};

namespace culvert::plugin {

/// Plugins find routes through the one that exists. A client has none, and so no routes.
class route_finder : pinned {
public:
    [[nodiscard]] virtual culvert_route* find(const culvert_route_key& key,
                                              bool takes_turn) const = 0;

protected:
    route_finder() noexcept;
    ~route_finder();
};

[[nodiscard]] const culvert_proxy_host& proxy_table() noexcept;
[[nodiscard]] const culvert_routes& routes_table() noexcept;
[[nodiscard]] const culvert_visitor_host& visitor_table() noexcept;
[[nodiscard]] const culvert_sessions& sessions_table() noexcept;

} // namespace culvert::plugin
