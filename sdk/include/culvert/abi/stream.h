/* The one interface for sockets, layers and multiplexed streams.
 *
 * No call blocks. Try the I/O; when it answers CULVERT_AGAIN, wait for `on_ready` and try again.
 * A stream has one owner and belongs to one loop. Every function here is [loop]. */
#ifndef CULVERT_ABI_STREAM_H
#define CULVERT_ABI_STREAM_H

#include <culvert/abi/base.h>

/* A count of bytes when positive, else one of these. */
typedef int64_t culvert_status;
/* The peer has sent all that it meant to. */
#define CULVERT_END INT64_C(0)
/* No progress now; `on_ready` will come. */
#define CULVERT_AGAIN (-INT64_C(1))
/* The stream was cut. This is final, and CULVERT_FACT_FAILURE says why. */
#define CULVERT_FAILED (-INT64_C(2))

/* Bits passed to `on_ready`. They are hints: the next call may still answer CULVERT_AGAIN. */
enum {
    CULVERT_READABLE = 1,
    CULVERT_WRITABLE = 2,
    CULVERT_BROKEN = 4, /* The stream was cut. Comes even when no call is waiting. */
};

typedef uint32_t culvert_ending;
enum {
    CULVERT_FINISH = 0, /* Deliver what was written, then end in good order. */
    CULVERT_RESET = 1,  /* Drop it, and let the peer see that the stream was cut. */
};

/* What a stream can be asked. A layer passes on the questions that it cannot answer. */
typedef uint32_t culvert_fact;
enum {
    CULVERT_FACT_FAILURE = 1,          /* Text: why the stream was cut. */
    CULVERT_FACT_PEER_ADDRESS = 2,     /* A culvert_address. */
    CULVERT_FACT_LOCAL_ADDRESS = 3,    /* A culvert_address. */
    CULVERT_FACT_ALPN = 4,             /* Text: the protocol that the handshake agreed on. */
    CULVERT_FACT_PEER_CERTIFICATE = 5, /* DER. */
    CULVERT_FACT_CHANNEL_BINDING = 6,  /* 32 bytes, as in RFC 9266. */
    CULVERT_FACT_PEER_TRUSTED = 7,     /* One byte, only if a certificate proves the peer. */
    CULVERT_FACT_REFUSED = 8,          /* One byte, only if a refused certificate cut it. */
    CULVERT_FACT_BYTES_RECEIVED = 9,   /* Carriers: a uint64_t that grows while the peer lives. */
};

/* The ALPN name by which two Culverts recognise each other. */
#define CULVERT_ALPN "culvert/1"

/* CULVERT_FACT_FAILURE of an opened stream that the peer did not take in time. */
#define CULVERT_FAILURE_UNANSWERED "no work connection in time"

typedef struct culvert_stream culvert_stream;

typedef struct culvert_stream_ops {
    uint32_t size;

    /* Gives the stream up and frees it; no callback comes afterwards. Fine inside `on_ready`.
     * A carrier that is finished lives on until its last stream closes; one that is reset cuts
     * them all. */
    void (*close)(culvert_stream* stream, culvert_ending ending);

    /* Returns the size of the answer, 0 for none, and copies it to `into` if it fits. */
    size_t (*fact)(culvert_stream* stream, culvert_fact fact, void* into, size_t capacity);

    /* Optional. Drives a handshake: 1 once it is done, else CULVERT_AGAIN or CULVERT_FAILED.
     * The owner finishes it before any I/O. */
    culvert_status (*handshake)(culvert_stream* stream);

    /* Byte streams have these three. Sizes are never 0. `write` may take only a part, and never
     * answers CULVERT_END. `shutdown` ends the sending side behind all that was written. */
    culvert_status (*read)(culvert_stream* stream, char* into, size_t capacity);
    culvert_status (*write)(culvert_stream* stream, const char* data, size_t size);
    void (*shutdown)(culvert_stream* stream);

    /* Optional pair: lends received bytes in place of `read`. The loan ends at the next call on
     * this stream, or on return to the loop. `consume` drops the first `size` of them. */
    culvert_status (*peek)(culvert_stream* stream, const char** data);
    void (*consume)(culvert_stream* stream, size_t size);

    /* Optional pair: lends room in place of `write`. Fill it, for instance by reading another
     * stream, and `commit` what was filled (0 is fine) before any other write. */
    culvert_status (*reserve)(culvert_stream* stream, char** room);
    void (*commit)(culvert_stream* stream, size_t size);

    /* A carrier holds many streams, and has these two in place of the byte calls. Both answer 1
     * and hand over a new stream, or CULVERT_FAILED. `accept` may answer CULVERT_AGAIN. An opened
     * stream is usable at once, and is cut if the peer has not taken it within `timeout_ms`. */
    culvert_status (*open)(culvert_stream* carrier, uint32_t timeout_ms, culvert_stream** opened);
    culvert_status (*accept)(culvert_stream* carrier, culvert_stream** accepted);
} culvert_stream_ops;

/* An implementation puts this at the start of its own struct. */
struct culvert_stream {
    const culvert_stream_ops* ops;

    /* Set by the owner, at any time; may be NULL. */
    void (*on_ready)(void* context, uint32_t events);
    void* context;
};

/* Hands `stream` over to the callee. */
typedef void (*culvert_on_stream)(void* context, culvert_stream* stream);

/* Hands `stream` over to the callee or, when it is NULL, says why there is none. */
typedef void (*culvert_on_outcome)(void* context, culvert_stream* stream, culvert_text failure);

#endif
