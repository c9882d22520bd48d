// Providing a proxy type. Its two halves are classes, whose constructors may throw to refuse:
//
//     Entry(entry host, value proxy, value config);     on the server, while the proxy is open
//     Service(service host, value proxy);               on the client; optional
//     void Service::serve(stream work, const endpoints& user);    from any loop
#pragma once

#include <culvert/abi/route.h>
#include <culvert/plugin.hpp>
#include <culvert/receiver.hpp>
#include <culvert/value.hpp>

namespace culvert {

using endpoints = culvert_endpoints;

inline const culvert_proxy_host& proxy_host() noexcept {
    return host_table<culvert_proxy_host>(CULVERT_PROXY_HOST_ID);
}

inline const culvert_routes& route_host() noexcept {
    return host_table<culvert_routes>(CULVERT_ROUTES_ID);
}

/// As culvert_binder. It may not throw.
using port_binder = std::function<std::uint16_t(std::uint16_t)>;

/// A leased public port.
struct public_port {
    handle lease;
    std::uint16_t number = 0;
};

/// The server's side of one proxy. abi/proxy.h describes each call.
class entry {
public:
    explicit entry(culvert_entry* raw) noexcept : raw_(raw) {}

    /// Throws `failure`.
    [[nodiscard]] public_port listen(std::uint16_t port, stream_handler on_user) const {
        auto lease =
            receive_streams(std::move(on_user), [&](culvert_on_stream deliver, void* context) {
                return checked(proxy_host().listen, raw_, &port, deliver, context);
            });
        return {std::move(lease), port};
    }

    /// Takes the users of a shared port for whom `router` gives `name`. Throws `failure`.
    [[nodiscard]] handle listen_shared(std::uint16_t port, std::string_view name,
                                       culvert_router router, stream_handler on_user) const {
        return receive_streams(std::move(on_user), [&](culvert_on_stream deliver, void* context) {
            return checked(proxy_host().listen_shared, raw_, port, text(name), router, deliver,
                           context);
        });
    }

    /// Throws `failure`.
    [[nodiscard]] public_port lease_port(std::string_view protocol, std::uint16_t port,
                                         port_binder open) const {
        const auto call = [](void* context, std::uint16_t number) noexcept {
            return (*static_cast<port_binder*>(context))(number);
        };
        handle lease(checked(proxy_host().lease_port, raw_, text(protocol), &port, call, &open));
        return {std::move(lease), port};
    }

    /// As `lease` in abi/route.h. Throws `failure`.
    [[nodiscard]] handle lease_route(std::string_view table, std::string_view name,
                                     std::string_view prefix = {},
                                     std::string_view terms = {}) const {
        const culvert_route_key key{text(table), text(name), text(prefix)};
        return handle(checked(route_host().lease, raw_, &key, text(terms)));
    }

    [[nodiscard]] bool peer_has(std::string_view extension) const noexcept {
        return proxy_host().client_has(raw_, text(extension)) != 0;
    }

    void count(std::string_view counter, std::uint64_t by = 1) const noexcept {
        proxy_host().count_on_entry(raw_, text(counter), by);
    }

    void announce(std::string_view where) const noexcept {
        proxy_host().announce(raw_, text(where));
    }

    void forward(stream user) const noexcept { proxy_host().forward_user(raw_, user.release()); }

    [[nodiscard]] handle request_work(const endpoints& user, outcome_handler on_work) const {
        return receive_streams(std::move(on_work), [&](culvert_on_outcome deliver, void* context) {
            return proxy_host().request_work(raw_, &user, deliver, context);
        });
    }

private:
    culvert_entry* raw_;
};

/// The client's side of one proxy.
class service {
public:
    explicit service(culvert_service* raw) noexcept : raw_(raw) {}

    void forward(stream work, const endpoints& user) const noexcept {
        proxy_host().forward_work(raw_, work.release(), &user);
    }

    /// Only inside the constructor of a Service.
    [[nodiscard]] value config() const noexcept { return value(proxy_host().client_config(raw_)); }

    /// These two only inside `serve`.
    [[nodiscard]] handle hold() const noexcept { return handle(proxy_host().hold_service(raw_)); }
    [[nodiscard]] bool peer_has(std::string_view extension) const noexcept {
        return proxy_host().server_has(raw_, text(extension)) != 0;
    }

    void count(std::string_view counter, std::uint64_t by = 1) const noexcept {
        proxy_host().count_on_service(raw_, text(counter), by);
    }

    [[nodiscard]] handle watch(callback<> on_retired) const noexcept {
        return handle(proxy_host().watch_service(raw_, on_retired.function, on_retired.context));
    }

    [[nodiscard]] stream count_traffic(stream work) const noexcept {
        return stream(proxy_host().count_traffic(raw_, work.release()));
    }

    /// Empty unless the proxy asks for one.
    [[nodiscard]] std::string proxy_header(const endpoints& user, bool for_datagrams) const {
        std::array<char, 128> room{};
        return {room.data(), proxy_host().proxy_header(raw_, &user, for_datagrams ? 1 : 0,
                                                       room.data(), room.size())};
    }

    [[nodiscard]] culvert_service* raw() const noexcept { return raw_; }

private:
    culvert_service* raw_;
};

/// The usual client half: every work connection goes to the local service as it is.
class plain_service {
public:
    plain_service(service host, value /*proxy*/) noexcept : host_(host) {}

    void serve(stream work, const endpoints& user) const noexcept {
        host_.forward(std::move(work), user);
    }

private:
    service host_;
};

template <class Entry, class Service = plain_service>
provision proxy_type(std::string_view name) noexcept {
    static constexpr culvert_proxy table{
        .size = sizeof(culvert_proxy),
        .open_entry =
            [](culvert_entry* host, const culvert_value* proxy, const culvert_value* config,
               culvert_error* error) noexcept {
                return guarded(error, [&] {
                    return box<Entry>(entry(host), value(proxy), value(config)).release();
                });
            },
        .open_service =
            [](culvert_service* host, const culvert_value* proxy, culvert_error* error) noexcept {
                return guarded(error,
                               [&] { return box<Service>(service(host), value(proxy)).release(); });
            },
        .serve =
            [](culvert_handle* half, culvert_stream* work, const endpoints* user) noexcept {
                unbox<Service>(half).serve(stream(work), *user);
            },
    };
    return {CULVERT_PROXY_ID, name, &table};
}

} // namespace culvert
