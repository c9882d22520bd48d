/* Plugin interface: a front, the part of a proxy type that the whole server shares.
 *
 * A front listens, finds each user's proxy among the routes (route.h), and sends the user there.
 * The manifest's `listensIf` names the server key that turns it on. */
#ifndef CULVERT_ABI_FRONT_H
#define CULVERT_ABI_FRONT_H

#include <culvert/abi/value.h>

#define CULVERT_FRONT_ID "culvert.front/1"

typedef struct culvert_front {
    uint32_t size;

    /* Serves as the server's `config` says, until the handle is released. NULL on failure.
     *
     * A reload opens another and then releases it, when the plugin, its keys, their files, the keys
     * in the manifest's `reads` or the server's addresses change. If the error ends with the host's
     * words for an address in use, it is released first. No user is refused in between, and the
     * connections that it has accepted may go on, as loose objects. [loop: the first] */
    culvert_handle* (*open)(const culvert_value* config, culvert_error* error);
} culvert_front;

#endif
