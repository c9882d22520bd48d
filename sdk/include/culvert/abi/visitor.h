/* Plugin interface: the visitor half of a proxy type, and the host interface that goes with it.
 *
 *   user -> visitor (on some client) -> server -> work connection -> service (on the owner's)
 *
 * It has the name of its proxy type, whose proxies the host then gives the keys `secretKey` and
 * `allowUsers`. An entry takes visitors by leasing its proxy's name in CULVERT_VISITORS_TABLE
 * (route.h). The host checks each of them, and relays it over a work connection. */
#ifndef CULVERT_ABI_VISITOR_H
#define CULVERT_ABI_VISITOR_H

#include <culvert/abi/session.h>

#define CULVERT_VISITOR_ID "culvert.visitor/1"
#define CULVERT_VISITOR_HOST_ID "culvert.visitor-host/1"

#define CULVERT_VISITORS_TABLE "visitors"

/* The host's side of one visitor. It is valid until the handle from `open` is released. */
typedef struct culvert_visitor culvert_visitor;

/* Bits that describe a leg: a stream between a visitor and the next end. The host adds its layers,
 * keyed by `secretKey`. */
enum {
    CULVERT_LEG_ENCRYPTED = 1,
    CULVERT_LEG_COMPRESSED = 2,
    CULVERT_LEG_HALF_CLOSE = 4, /* The end of one direction leaves the other open. */
};

/* frp's proof of a secret key, as frp_keys.hpp makes it. */
typedef struct culvert_signature {
    int64_t timestamp;
    culvert_text key;
} culvert_signature;

typedef struct culvert_visitor_type {
    uint32_t size;

    /* Takes users as `definition` says, until the handle is released. It outlives sessions. After
     * NULL the host reports the error, and tries again later. [loop: the first] */
    culvert_handle* (*open)(culvert_visitor* visitor, const culvert_value* definition,
                            const culvert_value* config, culvert_error* error);

    /* Optional. Takes a user from a visitor that falls back to this one. [loop: the first] */
    void (*take_user)(culvert_handle* opened, culvert_stream* user);
} culvert_visitor_type;

/* Every function is [loop: the first], unless it says otherwise. */
typedef struct culvert_visitor_host {
    uint32_t size;

    /* Takes `user` and relays it through the server, or resets it and logs why. */
    void (*forward_user)(culvert_visitor* visitor, culvert_stream* user);

    /* Asks for a stream of plain bytes through the server to the proxy's service. Like
     * `forward_user`, it waits about 10 seconds for a session, and as long for the answer. */
    culvert_handle* (*connect)(culvert_visitor* visitor, culvert_on_outcome on_connected,
                               void* context);

    /* Takes both streams and relays them, however the plugin came by `leg`. */
    void (*relay)(culvert_visitor* visitor, culvert_stream* user, culvert_stream* leg,
                  uint32_t bits);

    /* Takes `user` to the visitor that the key `fallbackTo` names, for a type whose schema has
     * that key. The host has made sure that it exists, and does not lead back here. */
    void (*fall_back)(culvert_visitor* visitor, culvert_stream* user);

    /* The proxy's name on the server. It lives as long as `visitor`, and so does the session. */
    culvert_text (*proxy_name)(culvert_visitor* visitor);
    culvert_session* (*session)(culvert_visitor* visitor);

    /* What status shows in place of "running", of the proxy's name, and of the last refusal. An
     * empty text leaves that to the host. */
    void (*set_status)(culvert_visitor* visitor, culvert_text status, culvert_text remote_address,
                       culvert_text error);

    /* As in culvert_proxy_host. */
    void (*count)(culvert_visitor* visitor, culvert_text counter, uint64_t by);
    culvert_stream* (*count_traffic)(culvert_visitor* visitor, culvert_stream* leg);

    /* Server: whether the client of `session` may visit the proxy, for a type whose visitors ask in
     * messages. Without a `signature`, only `allowUsers` is checked. The error is what the visitor
     * may be told. [any loop] */
    int32_t (*admits)(const culvert_route* proxy, culvert_session* session,
                      const culvert_signature* signature, culvert_error* error);

    /* Owner: as `forward_work`, for a leg that has not come through the server. [any loop] */
    void (*forward_leg)(culvert_service* service, culvert_stream* leg, uint32_t bits,
                        const culvert_endpoints* user);
} culvert_visitor_host;

#endif
