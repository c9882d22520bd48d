/* Plugin interface: a way for clients to reach the server.
 *
 * The manifest's `gives` says whether its connections are already secured or multiplexed (they
 * are carriers then). The host stacks what is missing from layers. */
#ifndef CULVERT_ABI_TRANSPORT_H
#define CULVERT_ABI_TRANSPORT_H

#include <culvert/abi/stream.h>
#include <culvert/abi/value.h>

#define CULVERT_TRANSPORT_ID "culvert.transport/1"

typedef struct culvert_transport {
    uint32_t size;

    /* Accepts clients as the server's `config` says, until the handle is released. A byte stream
     * of the plugin's own making needs `peek`, by which the host tells TLS from plain text.
     *
     * `on_accept` may be called on any loop (abi/threads.h), until the release returns. The host
     * deals bare sockets out to its loops, and any other connection stays where it is.
     * NULL on failure. [loop] */
    culvert_handle* (*listen)(const culvert_value* config, culvert_on_stream on_accept,
                              void* context, culvert_error* error);

    /* Connects to the server that the client's `config` names. NULL on failure. [any loop] */
    culvert_handle* (*dial)(const culvert_value* config, culvert_on_outcome on_dialed,
                            void* context, culvert_error* error);

    /* Optional. Makes one connection to `peer` over `socket`, a handle of abi/datagram.h that it
     * takes over, even on failure. `side` is CULVERT_CLIENT at the end that dials, and
     * CULVERT_SERVER at the other; `config` is a client's at both. The peer is not verified, and
     * the caller sets the time limit. NULL on failure. [any loop] */
    culvert_handle* (*adopt)(const culvert_value* config, culvert_side side, culvert_handle* socket,
                             const culvert_address* peer, culvert_on_outcome on_connected,
                             void* context, culvert_error* error);
} culvert_transport;

#endif
