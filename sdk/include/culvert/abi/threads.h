/* Host interface: the loops of the process, for a transport that spreads its sessions over them. */
#ifndef CULVERT_ABI_THREADS_H
#define CULVERT_ABI_THREADS_H

#include <culvert/abi/loop.h>
#include <culvert/abi/stream.h>

#define CULVERT_THREADS_ID "culvert.threads/1"

/* One loop. It lives as long as the process. */
typedef struct culvert_thread culvert_thread;

typedef struct culvert_threads {
    uint32_t size;

    /* [loop] */
    culvert_thread* (*current)(void);

    /* On the loop that calls a transport's `listen`, each loop in turn. On another, that one.
     * [loop] */
    culvert_thread* (*next)(void);

    /* Runs `work` on that loop, after what this thread has posted there before. It cannot be
     * cancelled, so count it among the plugin's loose objects. [any thread] */
    void (*post)(culvert_thread* there, culvert_callback work, void* context);

    /* Takes a byte stream, and hands it to `on_arrival` on that loop: at once, if it is this one.
     * A bare socket moves, and any other stream is relayed. It cannot be cancelled. [loop] */
    void (*send_stream)(culvert_thread* there, culvert_stream* stream, culvert_on_stream on_arrival,
                        void* context);
} culvert_threads;

#endif
