// The host's tables for proxies and routes: each C function calls the object that it is given.
#include "plugin/host.hpp"

#include "io/hand_over.hpp"

#include <culvert/stream_base.hpp>

namespace culvert::plugin {
namespace {

std::atomic<const route_finder*> the_finder = nullptr;

culvert_route* find_route(const culvert_route_key& key, bool takes_turn) noexcept {
    const auto* finder = the_finder.load();
    return finder != nullptr ? finder->find(key, takes_turn) : nullptr;
}

/// Hands a lease to the plugin, with the number of its port.
culvert_handle* hand_out(public_port leased, std::uint16_t& number) noexcept {
    number = leased.number;
    return leased.lease.release();
}

constexpr std::int32_t flag(bool truth) noexcept {
    return truth ? 1 : 0;
}

constexpr culvert_proxy_host proxy_functions{
    .size = sizeof(culvert_proxy_host),
    .listen =
        [](culvert_entry* entry, std::uint16_t* port, culvert_on_stream on_user, void* context,
           culvert_error* error) noexcept {
            return guarded(error, [&] {
                return hand_out(entry->listen(*port, as_handler(on_user, context)), *port);
            });
        },
    .announce = [](culvert_entry* entry,
                   culvert_text address) noexcept { entry->announce(view(address)); },
    .forward_user = [](culvert_entry* entry,
                       culvert_stream* user) noexcept { entry->forward_user(stream(user)); },
    .request_work =
        [](culvert_entry* entry, const endpoints* user, culvert_on_outcome on_work,
           void* context) noexcept {
            return entry->request_work(*user, as_handler(on_work, context)).release();
        },
    .forward_work =
        [](culvert_service* service, culvert_stream* work, const endpoints* user) noexcept {
            service->forward_work(stream(work), *user);
        },
    .listen_shared =
        [](culvert_entry* entry, std::uint16_t port, culvert_text name, culvert_router router,
           culvert_on_stream on_user, void* context, culvert_error* error) noexcept {
            return guarded(error, [&] {
                return entry->listen_shared(port, view(name), router, as_handler(on_user, context))
                    .release();
            });
        },
    .lease_port =
        [](culvert_entry* entry, culvert_text protocol, std::uint16_t* port, culvert_binder open,
           void* context, culvert_error* error) noexcept {
            return guarded(error, [&] {
                const auto call = [=](std::uint16_t number) { return open(context, number); };
                return hand_out(entry->lease_port(view(protocol), *port, call), *port);
            });
        },
    .client_has = [](culvert_entry* entry,
                     culvert_text name) noexcept { return flag(entry->peer_has(view(name))); },
    .server_has = [](culvert_service* service,
                     culvert_text name) noexcept { return flag(service->peer_has(view(name))); },
    .count_on_entry = [](culvert_entry* entry, culvert_text counter,
                         std::uint64_t by) noexcept { entry->count(view(counter), by); },
    .count_on_service = [](culvert_service* service, culvert_text counter,
                           std::uint64_t by) noexcept { service->count(view(counter), by); },
    .count_traffic =
        [](culvert_service* service, culvert_stream* work) noexcept {
            return service->count_traffic(stream(work)).release();
        },
    .proxy_header =
        [](culvert_service* service, const endpoints* user, std::int32_t for_datagrams, char* into,
           std::size_t capacity) noexcept {
            return answer({into, capacity}, service->proxy_header(*user, for_datagrams != 0));
        },
    .hold_service = [](culvert_service* service) noexcept { return service->hold().release(); },
    .client_config = [](culvert_service* service) noexcept { return service->config().raw(); },
    .watch_service =
        [](culvert_service* service, void (*on_retired)(void*), void* context) noexcept {
            return service->watch({on_retired, context}).release();
        },
};

constexpr culvert_routes route_functions{
    .size = sizeof(culvert_routes),
    .lease =
        [](culvert_entry* entry, const culvert_route_key* key, culvert_text terms,
           culvert_error* error) noexcept {
            return guarded(error, [&] { return entry->lease_route(*key, view(terms)).release(); });
        },
    .find = [](const culvert_route_key* key) noexcept { return find_route(*key, true); },
    .foresee = [](const culvert_route_key* key) noexcept { return find_route(*key, false); },
    .alternative = [](const culvert_route* route) noexcept { return route->alternative(); },
    .copy = [](const culvert_route* route) noexcept { return route->copy(); },
    .release = [](culvert_route* route) noexcept { delete route; },
    .is_open = [](const culvert_route* route) noexcept { return flag(route->is_open()); },
    .definition = [](const culvert_route* route) noexcept { return route->definition(); },
    .client_has = [](const culvert_route* route,
                     culvert_text name) noexcept { return flag(route->peer_has(view(name))); },
    .forward_user = [](const culvert_route* route,
                       culvert_stream* user) noexcept { route->forward_user(stream(user)); },
    .request_work =
        [](const culvert_route* route, const endpoints* user, culvert_on_outcome on_work,
           void* context) noexcept {
            return route->request_work(*user, as_handler(on_work, context)).release();
        },
    .relay = [](const culvert_route* route, culvert_stream* user,
                culvert_stream* work) noexcept { route->relay(stream(user), stream(work)); },
    .is_home = [](const culvert_route* route) noexcept { return flag(route->home().is_current()); },
    .move_home =
        [](const culvert_route* route, culvert_stream* user, culvert_on_stream on_arrival,
           void* context) noexcept {
            io::hand_over(stream(user), route->home(), as_handler(on_arrival, context));
        },
    .attachment = [](const culvert_route* route,
                     const void* tag) noexcept { return route->attachment(tag); },
    .attach = [](const culvert_route* route, const void* tag,
                 culvert_handle* state) noexcept { route->attach(tag, handle(state)); },
};

} // namespace

route_finder::route_finder() noexcept {
    the_finder = this;
}

route_finder::~route_finder() {
    the_finder = nullptr;
}

const culvert_proxy_host& proxy_table() noexcept {
    return proxy_functions;
}

const culvert_routes& routes_table() noexcept {
    return route_functions;
}

} // namespace culvert::plugin
