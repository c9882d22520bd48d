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
    culvert_text local_ip; /* Dialing: the address to connect from. Empty lets the kernel pick. */
} culvert_tcp_options;

/* What a listener makes of a connection's first bytes. */
typedef int32_t culvert_port_claim;
enum {
    CULVERT_CLAIM_NONE = 0,
    CULVERT_CLAIM_NEEDS_MORE = 1,
    CULVERT_CLAIM_LAST_RESORT = 2, /* It takes the connection if nobody else does. */
    CULVERT_CLAIM_SURE = 3,
};

/* May be asked several times about one connection, and must not release a listener. */
typedef culvert_port_claim (*culvert_port_claimer)(void* context, culvert_text first_bytes);

/* Hands `stream` over to the callee. `first_bytes` are still in it. */
typedef void (*culvert_on_claimed)(void* context, culvert_stream* stream, culvert_text first_bytes);

typedef struct culvert_net {
    uint32_t size;

    /* Accepts connections until the handle is released. NULL on failure. [loop] */
    culvert_handle* (*listen)(const culvert_tcp_options* options, culvert_on_stream on_accept,
                              void* context, culvert_error* error);

    /* Looks the host up afresh and races its addresses, as in RFC 8305. [loop] */
    culvert_handle* (*dial)(const culvert_tcp_options* options, culvert_on_outcome on_dialed,
                            void* context);

    /* Like `listen`, but shares the address with the other listeners of this loop: any number of
     * these, and one from `listen`, whose options the socket then has.
     *
     * The host previews up to 16 KiB of a connection, for up to 10 seconds. It goes to the first
     * listener that is sure. Else, once none needs more, it goes to the one from `listen`, or else
     * to the first last resort. At 16 KiB, needing more counts as a last resort.
     *
     * A listener that is alone on its address is first asked with no bytes. By being sure then, it
     * gets the connection at once. [loop] */
    culvert_handle* (*listen_for)(const culvert_tcp_options* options, culvert_port_claimer claim,
                                  culvert_on_claimed on_accept, void* context,
                                  culvert_error* error);
} culvert_net;

#endif
