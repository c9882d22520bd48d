/* Plugin interface: turning a stream into another stream, or into a carrier of many.
 *
 * The host picks a layer by the `role` in its manifest: security, multiplexing, encryption or
 * compression. One with the role proxying takes a connection to a client's `transport.proxyURL`,
 * and makes it one to the server.
 *
 * An envelope, such as WebSocket, has `opensWith` in place of a role. A server loads it for the
 * first connection that starts with that byte, outside the security layer or inside it. Its streams
 * need `peek`. A client uses it through a transport that names it in `layers`.
 *
 * A layer that knows the lower stream's peer to be a go-between answers no peer address. */
#ifndef CULVERT_ABI_LAYER_H
#define CULVERT_ABI_LAYER_H

#include <culvert/abi/stream.h>
#include <culvert/abi/value.h>

#define CULVERT_LAYER_ID "culvert.layer/1"

typedef struct culvert_layer {
    uint32_t size;

    /* An instance for the whole `config` of one end. Any loop may use or release it, and its
     * streams outlive it. NULL on failure. [loop] */
    culvert_handle* (*create)(culvert_side side, const culvert_value* config, culvert_error* error);

    /* Takes `lower`, also on failure, and returns the stream on top of it or NULL. `secret` keys
     * a layer that needs a key. [any loop] */
    culvert_stream* (*wrap)(culvert_handle* instance, culvert_stream* lower, culvert_text secret,
                            culvert_error* error);

    /* Optional, for security on the server: nonzero if a connection that starts with this byte
     * must go through the layer. Without it, all must. [any loop] */
    int32_t (*claims)(culvert_handle* instance, uint8_t first_byte);
} culvert_layer;

#endif
