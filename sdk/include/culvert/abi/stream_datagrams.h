/* Datagrams beside a stream: messages that may be lost or reordered, and so never wait for an
 * earlier one to be sent again.
 *
 * A stream that has them answers CULVERT_FACT_DATAGRAMS. Layers pass questions on, so the answer
 * names the stream that gave it, and counts only if that is the one that was asked: nothing gets
 * past a layer that encrypts, limits or counts. Datagrams that the peer's owner does not watch are
 * dropped, so the two owners agree on the stream first. Every function here is [loop]. */
#ifndef CULVERT_ABI_STREAM_DATAGRAMS_H
#define CULVERT_ABI_STREAM_DATAGRAMS_H

#include <culvert/abi/stream.h>

enum { CULVERT_FACT_DATAGRAMS = 64 /* A culvert_stream_datagrams. */ };

/* The payload is lent for the call, which must leave the stream and its carrier alone. */
typedef void (*culvert_on_stream_datagram)(void* context, culvert_text payload);

typedef struct culvert_stream_datagrams {
    culvert_stream* stream;

    /* Replaces the callback, which may be NULL. */
    void (*watch)(culvert_stream* stream, culvert_on_stream_datagram on_datagram, void* context);

    /* Copies the payload to a queue, of which overload drops the oldest. Answers 1, or
     * CULVERT_FAILED if it is too large for the path, or the stream was cut. */
    culvert_status (*send)(culvert_stream* stream, culvert_text payload);

    /* How many the queue has dropped since the last call. */
    uint64_t (*take_losses)(culvert_stream* stream);
} culvert_stream_datagrams;

#endif
