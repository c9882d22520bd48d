/* Plugin interface: a proxy type, and the host interface that goes with it.
 *
 *   user -> entry (server half) -> work connection -> service (client half) -> local service
 *
 * The host applies the proxy's encryption, compression and bandwidth limit to work connections,
 * so both halves see plain bytes. It also makes groups: their members share what `listen`,
 * `listen_shared` and route.h lease, and `forward_user` goes on to another when one fails. */
#ifndef CULVERT_ABI_PROXY_H
#define CULVERT_ABI_PROXY_H

#include <culvert/abi/stream.h>
#include <culvert/abi/value.h>

#define CULVERT_PROXY_ID "culvert.proxy/1"
#define CULVERT_PROXY_HOST_ID "culvert.proxy-host/1"

/* The host's side of one proxy, on the server and on the client. Each is valid until the handle
 * that the plugin returned for it is released. */
typedef struct culvert_entry culvert_entry;
typedef struct culvert_service culvert_service;

/* Where a user came from, and where it connected to. Port 0 means unknown, and a pointer to one is
 * never NULL. */
typedef struct culvert_endpoints {
    culvert_address source;
    culvert_address destination;
} culvert_endpoints;

/* Finds, in the bytes that a user has sent so far, the name of the proxy that it wants. Returns the
 * length of the name, which may be 0 and which it writes to `name`; or CULVERT_AGAIN for more
 * bytes; or CULVERT_FAILED to have the user reset. `capacity` is at least 512. [any loop] */
typedef culvert_status (*culvert_router)(culvert_text first_bytes, char* name, size_t capacity);

/* Opens the plugin's own socket on `port`, in place of any from an earlier call. Returns the port,
 * which the kernel chooses for 0, or 0 if it cannot be had. */
typedef uint16_t (*culvert_binder)(void* context, uint16_t port);

typedef struct culvert_proxy {
    uint32_t size;

    /* Server half: opens the public entry, until the handle is released. `proxy` has the keys that
     * the client sent, and `config` is the server's. NULL refuses the proxy, and the client reads
     * the error. [loop: the session's] */
    culvert_handle* (*open_entry)(culvert_entry* entry, const culvert_value* proxy,
                                  const culvert_value* config, culvert_error* error);

    /* Client half: prepares to serve the proxy. Any loop may use or release the handle. NULL on
     * failure. [loop] */
    culvert_handle* (*open_service)(culvert_service* service, const culvert_value* proxy,
                                    culvert_error* error);

    /* Client half: takes one work connection. [any loop] */
    void (*serve)(culvert_handle* service, culvert_stream* work, const culvert_endpoints* user);
} culvert_proxy;

typedef struct culvert_proxy_host {
    uint32_t size;

    /* Leases a public TCP port under the server's port rules. `*port` 0 asks for any, and becomes
     * the one chosen. NULL on failure. [loop: the session's] */
    culvert_handle* (*listen)(culvert_entry* entry, uint16_t* port, culvert_on_stream on_user,
                              void* context, culvert_error* error);

    /* Sets the public address that the client is told. [inside `open_entry`] */
    void (*announce)(culvert_entry* entry, culvert_text address);

    /* Takes `user` and relays it over a work connection, or resets it and logs why. [any loop] */
    void (*forward_user)(culvert_entry* entry, culvert_stream* user);

    /* Asks for a work connection, for a type that speaks on it itself. It arrives on the calling
     * loop, and counts in the proxy's traffic. [any loop] */
    culvert_handle* (*request_work)(culvert_entry* entry, const culvert_endpoints* user,
                                    culvert_on_outcome on_work, void* context);

    /* Takes `work` and relays it to the local service, or resets it and logs why. [any loop] */
    void (*forward_work)(culvert_service* service, culvert_stream* work,
                         const culvert_endpoints* user);

    /* Leases `name` on a public TCP port, not 0, that all proxies of this type may share. The host
     * shows `router` up to 16 KiB of each user's first bytes, for up to 10 seconds, and leaves
     * them in the stream. NULL on failure, such as a name that is taken. [loop: the session's] */
    culvert_handle* (*listen_shared)(culvert_entry* entry, uint16_t port, culvert_text name,
                                     culvert_router router, culvert_on_stream on_user,
                                     void* context, culvert_error* error);

    /* Like `listen`, for a socket that `bind` opens before this returns. Each `protocol`, such as
     * "udp", has its own ports. Close the socket before releasing the handle. A member of a group
     * is refused. [loop: the session's] */
    culvert_handle* (*lease_port)(culvert_entry* entry, culvert_text protocol, uint16_t* port,
                                  culvert_binder bind, void* context, culvert_error* error);

    /* Whether both ends named `extension` at login, from the `offers` of a manifest. Never toward
     * frp. [any loop; `server_has` inside `serve`, for that work connection] */
    int32_t (*client_has)(culvert_entry* entry, culvert_text extension);
    int32_t (*server_has)(culvert_service* service, culvert_text extension);

    /* Adds to a counter of the proxy, which its status and its traffic report show. Counters are
     * few, and named by the plugin. It takes a lock, so count a batch at once. [any loop] */
    void (*count_on_entry)(culvert_entry* entry, culvert_text counter, uint64_t by);
    void (*count_on_service)(culvert_service* service, culvert_text counter, uint64_t by);

    /* Takes a work connection that the plugin speaks on itself, and returns one that counts in the
     * proxy's traffic. [any loop] */
    culvert_stream* (*count_traffic)(culvert_service* service, culvert_stream* work);

    /* The PROXY header that the proxy asks for: of version 2 in any case if `for_datagrams` is not
     * 0. Returns its size, 0 for none, and copies it to `into` if it fits, as it does in 128 bytes.
     * [any loop] */
    size_t (*proxy_header)(culvert_service* service, const culvert_endpoints* user,
                           int32_t for_datagrams, char* into, size_t capacity);

    /* Keeps `service` valid, and the plugin's client half unreleased, until the handle is released.
     * For a work connection, which may outlive its proxy. [inside `serve`] */
    culvert_handle* (*hold_service)(culvert_service* service);

    /* The client's config. A reload that changes the plugin's keys in it opens the service anew.
     * [inside `open_service`] */
    const culvert_value* (*client_config)(culvert_service* service);

    /* Calls back once a reload has replaced or removed the service, also if it has already. A work
     * connection that would never end by itself should end then. [any loop] */
    culvert_handle* (*watch_service)(culvert_service* service, void (*on_retired)(void* context),
                                     void* context);
} culvert_proxy_host;

#endif
