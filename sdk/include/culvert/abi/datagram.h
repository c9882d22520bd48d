/* Host interface: UDP sockets that move datagrams in batches, and looking up names.
 *
 * A socket is a handle that holds no code of the plugin that opened it, so it can be given to
 * another plugin on the same loop, which calls `watch` and later releases it. Every function here
 * is [loop]. */
#ifndef CULVERT_ABI_DATAGRAM_H
#define CULVERT_ABI_DATAGRAM_H

#include <culvert/abi/stream.h>

#define CULVERT_DATAGRAMS_ID "culvert.datagrams/1"

/* To answer a datagram from the address that it was sent to, send it back with another payload. */
typedef struct culvert_datagram {
    culvert_text payload;  /* May be empty. */
    culvert_address peer;  /* Not needed for sending on a connected socket. */
    culvert_address local; /* When sending, port 0 leaves the choice to the kernel. */
    uint32_t scope;        /* The interface of a link-local peer, else 0. */
    uint8_t ecn;           /* The two ECN bits. Received only with CULVERT_UDP_ECN. */
    uint8_t hop_limit;     /* Sending only: the TTL. 0 is the system's. */
} culvert_datagram;

enum {
    /* Never fragment, and leave finding the path's MTU to the owner. */
    CULVERT_UDP_DONT_FRAGMENT = 1,
    CULVERT_UDP_ECN = 2,
    /* Connected sockets with this flag may have the address of a listening one with it, and get
     * their peers' datagrams in its place. A second listener is still refused. */
    CULVERT_UDP_SHARED = 4,
    /* It carries a connection, so a shutdown waits for its release as for a TCP socket's. */
    CULVERT_UDP_CONNECTION = 8,
};

typedef struct culvert_udp_options {
    uint32_t size;
    uint32_t flags;
    culvert_text host;       /* Where to bind. Empty is anywhere, and 0.0.0.0 takes IPv6 too. */
    uint16_t port;           /* 0 is any. */
    culvert_address peer;    /* Unless its port is 0, the socket is connected to it. */
    uint32_t receive_buffer; /* Bytes, up to the system's limit. 0 is its default. */
    uint32_t send_buffer;
    uint32_t scope; /* The interface of a link-local peer, else 0. */
} culvert_udp_options;

/* Bits passed to `on_events`. None of them ends the socket. ICMP reaches connected sockets only. */
enum {
    CULVERT_UDP_WRITABLE = 1,    /* `send` answered CULVERT_AGAIN, and has room now. */
    CULVERT_UDP_REFUSED = 2,     /* Nothing listens on the peer's port. */
    CULVERT_UDP_UNREACHABLE = 4, /* No route, or a filter is in the way. */
    CULVERT_UDP_TOO_LARGE = 8,   /* For UDP, or for the path. */
    CULVERT_UDP_LOST = 16,       /* See `take_losses`. */
    CULVERT_UDP_STOPPING = 32,   /* With CULVERT_UDP_CONNECTION: the process waits no longer. */
};

/* The datagrams are lent for the call. */
typedef void (*culvert_on_datagrams)(void* context, const culvert_datagram* batch, size_t count);
typedef void (*culvert_on_udp_events)(void* context, uint32_t events);

/* Gets the addresses in the resolver's order or, when `count` is 0, why there are none. */
typedef void (*culvert_on_resolved)(void* context, const culvert_address* found, size_t count,
                                    culvert_text failure);

typedef struct culvert_datagrams {
    uint32_t size;

    /* NULL on failure. Releasing the socket sends what is queued. One that is not connected keeps
     * its port until the end of that turn of the loop, and a new socket for the same address takes
     * over the datagrams that wait there: a reload loses none. */
    culvert_handle* (*open)(const culvert_udp_options* options, culvert_error* error);

    /* Replaces the callbacks; either may be NULL. Without `on_datagrams`, as at first, datagrams
     * wait in the kernel. */
    void (*watch)(culvert_handle* socket, culvert_on_datagrams on_datagrams,
                  culvert_on_udp_events on_events, void* context);

    culvert_address (*local_address)(culvert_handle* socket);

    /* Copies the datagram to a queue that leaves at the end of this turn, or sooner when it is
     * long. Answers 1, or CULVERT_AGAIN if the kernel's buffer and the queue are full. Datagrams of
     * one size that follow each other to one peer cost the least. */
    culvert_status (*send)(culvert_handle* socket, const culvert_datagram* datagram);

    /* Lends `size` bytes of the queue, until the next call on this socket. A payload that is built
     * at their start is not copied by `send`. NULL where `send` would answer CULVERT_AGAIN. */
    char* (*reserve)(culvert_handle* socket, size_t size);

    /* Sends the queue now. For an owner that itself works at the end of the turn, or paces. */
    void (*flush)(culvert_handle* socket);

    /* How many datagrams, since the last call, the kernel would not send or had no room to keep. */
    uint64_t (*take_losses)(culvert_handle* socket);

    /* Looks a name up afresh, off the loop. A literal address is fine too. */
    culvert_handle* (*resolve)(culvert_text host, uint16_t port, culvert_on_resolved on_resolved,
                               void* context);
} culvert_datagrams;

#endif
