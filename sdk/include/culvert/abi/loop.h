/* Host interface: the calling thread's event loop. Plugins own no threads; they use these. */
#ifndef CULVERT_ABI_LOOP_H
#define CULVERT_ABI_LOOP_H

#include <culvert/abi/base.h>

#define CULVERT_LOOP_ID "culvert.loop/1"

typedef void (*culvert_callback)(void* context);

typedef struct culvert_loop {
    uint32_t size;

    /* A timer that is not running yet. [loop] */
    culvert_handle* (*make_timer)(culvert_callback on_expiry, void* context);

    /* Makes the timer expire once, in place of any earlier start. A delay of 0 means the end of
     * this turn of the loop, and costs no system call: use it to batch work. [loop] */
    void (*start_timer)(culvert_handle* timer, uint64_t delay_us);

    /* Runs `work` on a thread that may block, then `done` on this loop. It cannot be cancelled:
     * `context` must live until `done`. [loop] */
    void (*offload)(culvert_callback work, culvert_callback done, void* context);

    /* A block of at least `*size` bytes from the thread's pool; `*size` becomes its real size.
     * Give it back with that size, on any thread, as soon as it is drained. [any thread] */
    char* (*borrow)(size_t* size);
    void (*give_back)(char* block, size_t size);

    /* Calls `on_shutdown` once the process has begun to shut down, or soon if it has. It waits for
     * its connections then, so one that is idle should close. The call may be repeated. [loop] */
    culvert_handle* (*watch_shutdown)(culvert_callback on_shutdown, void* context);
} culvert_loop;

#endif
