/* Host interface: TCP sockets. */
#ifndef CULVERT_ABI_NET_H
#define CULVERT_ABI_NET_H

#include <culvert/abi/stream.h>

#define CULVERT_NET_ID "culvert.net/1"

typedef struct culvert_tcp_options {
    uint32_t size;
    uint16_t port;
    culvert_text host;     /* A name or an address. Listening on 0.0.0.0 takes IPv6 too. */
    uint32_t timeout_ms;   /* Dialing: for the lookup and all attempts. 0 is 10 seconds. */
    uint32_t keepalive_s;  /* Silence before the kernel probes the peer. 0 is never. */
    uint32_t unsent_limit; /* Bytes that may wait unsent in the kernel. 0 is its default. */
} culvert_tcp_options;

typedef struct culvert_net {
    uint32_t size;

    /* Accepts connections until the handle is released. NULL on failure. [loop] */
    culvert_handle* (*listen)(const culvert_tcp_options* options, culvert_on_stream on_accept,
                              void* context, culvert_error* error);

    /* Looks the host up afresh and tries its addresses in turn. [loop] */
    culvert_handle* (*dial)(const culvert_tcp_options* options, culvert_on_outcome on_dialed,
                            void* context);
} culvert_net;

#endif
