/* Control messages that belong to a plugin: the host's table for them, and the plugin's broker,
 * which takes them on the server.
 *
 * The core does not read these. Their types are frp's for punching holes ('i', 'n', 'm', '5', '6')
 * and CULVERT_PLUGIN_MESSAGE. frp hangs up on that one, so send it only to a peer that has an
 * extension of yours. All plugins share it: make your bodies easy to tell from others'. */
#ifndef CULVERT_ABI_SESSION_H
#define CULVERT_ABI_SESSION_H

#include <culvert/abi/route.h>

#define CULVERT_SESSIONS_ID "culvert.sessions/1"
#define CULVERT_BROKER_ID "culvert.broker/1"

enum {
    CULVERT_LOGGED_IN = 0, /* Not a message: what a watcher gets when a session has begun. */
    CULVERT_PLUGIN_MESSAGE = 'X',
};

/* On the server it is one client's session, which may have ended, and equal pointers are the same
 * session. On the client it is whichever session there is at the moment, if any. */
typedef struct culvert_session culvert_session;

typedef void (*culvert_on_message)(void* context, uint8_t type, culvert_text body);

/* Every function is [any loop] on the server, and [loop: the first] on the client, which is where
 * services and visitors are opened. */
typedef struct culvert_sessions {
    uint32_t size;

    /* Each is valid as long as its argument. */
    culvert_session* (*of_route)(const culvert_route* route);
    culvert_session* (*of_service)(culvert_service* service);

    /* As `client_has` in culvert_proxy_host. */
    int32_t (*peer_has)(culvert_session* session, culvert_text extension);

    /* Queues a message of up to 10,240 bytes. 0 if it is longer, is of a type that is the core's,
     * or the client is not logged in. */
    int32_t (*send)(culvert_session* session, uint8_t type, culvert_text body);

    /* Client only. Every watcher gets every such message, until its handle is released. */
    culvert_handle* (*watch)(culvert_session* session, culvert_on_message on_message,
                             void* context);

    /* Client only. The config in force, with the server in use as its `serverAddr`. It is lent
     * until the return to the loop. */
    const culvert_value* (*config)(culvert_session* session);
} culvert_sessions;

/* The manifest's `takes` lists the types of message that it gets. The first of them loads it. */
typedef struct culvert_broker {
    uint32_t size;

    /* An instance for the whole server, until the plugin or its keys change. Any loop may use or
     * release it. NULL on failure. [loop] */
    culvert_handle* (*create)(culvert_side side, const culvert_value* config, culvert_error* error);

    /* The state for one session, which stays valid until the handle is released: when it ends, and
     * before the instance. NULL on failure. [loop: the session's] */
    culvert_handle* (*join)(culvert_handle* instance, culvert_session* session,
                            culvert_error* error);

    /* [loop: the session's] */
    void (*on_message)(culvert_handle* joined, uint8_t type, culvert_text body);
} culvert_broker;

#endif
