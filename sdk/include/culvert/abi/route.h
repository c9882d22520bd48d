/* Host interface: routes, by which a front finds the proxy that a user wants.
 *
 * Routes are the host's data. So a connection that an old version of a plugin serves can use the
 * proxies that the new version has opened. */
#ifndef CULVERT_ABI_ROUTE_H
#define CULVERT_ABI_ROUTE_H

#include <culvert/abi/proxy.h>

#define CULVERT_ROUTES_ID "culvert.routes/1"

/* All three are compared byte for byte. */
typedef struct culvert_route_key {
    culvert_text table; /* By custom, it starts with the name of the proxy type. */
    culvert_text name;
    culvert_text path; /* A lease holds every path that starts with this. */
} culvert_route_key;

/* A reference to one proxy, which stays valid after that has closed. */
typedef struct culvert_route culvert_route;

/* Every function is [any loop], unless it says otherwise. */
typedef struct culvert_routes {
    uint32_t size;

    /* Leads `key` to this proxy until the handle is released. Members of one group share a key, if
     * their `terms` are equal too: put there what a user is checked against, since the user may
     * end up at any member. NULL on failure, such as a key that is taken. [loop: the session's] */
    culvert_handle* (*lease)(culvert_entry* entry, const culvert_route_key* key, culvert_text terms,
                             culvert_error* error);

    /* The proxy with that table and name and the longest prefix of the path, or NULL. A group's
     * members take turns. `foresee` gives the one whose turn is next, and leaves it that turn. */
    culvert_route* (*find)(const culvert_route_key* key);
    culvert_route* (*foresee)(const culvert_route_key* key);

    /* The next member of its group, or NULL when all have been tried since `find`. */
    culvert_route* (*alternative)(const culvert_route* route);

    /* Whoever gets a route from any of these releases it. */
    culvert_route* (*copy)(const culvert_route* route);
    void (*release)(culvert_route* route);

    /* 0 once the proxy has closed. One that was just found still serves that user. */
    int32_t (*is_open)(const culvert_route* route);

    /* The keys that the client sent. They live as long as the route. */
    const culvert_value* (*definition)(const culvert_route* route);

    /* As in culvert_proxy_host. */
    int32_t (*client_has)(const culvert_route* route, culvert_text extension);

    /* As in culvert_proxy_host. `forward_user` goes on to other members if this one fails.
     * `request_work` asks this one only, and its failure means that no byte has reached the local
     * service. The route may be released before either has finished. */
    void (*forward_user)(const culvert_route* route, culvert_stream* user);
    culvert_handle* (*request_work)(const culvert_route* route, const culvert_endpoints* user,
                                    culvert_on_outcome on_work, void* context);

    /* Takes both streams and relays them. `work` is, or wraps, one from `request_work`. */
    void (*relay)(const culvert_route* route, culvert_stream* user, culvert_stream* work);

    /* Whether this is the loop of the proxy's session, where its work connections cost least. */
    int32_t (*is_home)(const culvert_route* route);

    /* Takes `user` and hands it to `on_arrival` on that loop: at once, if it is this one. It cannot
     * be cancelled, so `context` must live until then, as a loose object. */
    void (*move_home)(const culvert_route* route, culvert_stream* user,
                      culvert_on_stream on_arrival, void* context);

    /* A plugin's state for this proxy, this loop and `tag`, which is an address in the plugin.
     * `attach` takes `state`, which may be NULL and must count as a loose object, and releases the
     * one before it. Once the proxy has closed, the host releases it from this loop. */
    culvert_handle* (*attachment)(const culvert_route* route, const void* tag);
    void (*attach)(const culvert_route* route, const void* tag, culvert_handle* state);
} culvert_routes;

#endif
