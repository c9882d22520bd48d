/* The vocabulary of Culvert's plugin ABI.
 *
 * Rules that hold in every header of this folder, unless a function says otherwise:
 *
 * - A pointer or text passed to a function is borrowed for that call only.
 * - A struct that starts with `size` gains fields only at its end, and zero in a new field means
 *   the old behaviour. Structs without `size` never change.
 * - [loop] marks a function that is called on one of the host's loop threads. What it makes
 *   belongs to that thread, and its callbacks come on that thread. Never block a loop.
 * - [any loop] marks a function that several loops may call at once on the same object.
 * - A callback comes from the loop, never from inside the call that asked for it.
 */
#ifndef CULVERT_ABI_BASE_H
#define CULVERT_ABI_BASE_H

#include <stddef.h>
#include <stdint.h>

/* Rises with each release in which the host's tables have grown. A host refuses a plugin whose
 * manifest names a higher one, so a plugin may use whatever its own version has. */
#define CULVERT_ABI_VERSION 1

/* Bytes with a length. Not terminated by NUL; `data` may be NULL when `size` is 0. */
typedef struct culvert_text {
    const char* data;
    size_t size;
} culvert_text;

/* Owns something: an instance, a listener, a timer, an operation under way.
 *
 * The owner calls `release` exactly once, on the thread that the thing belongs to, also after an
 * operation has finished. That cancels it: no callback comes afterwards. Releasing a handle
 * inside its own callback is fine. */
typedef struct culvert_handle {
    void (*release)(struct culvert_handle* handle);
} culvert_handle;

/* Room for the reason of a failure. The caller owns it; the callee writes a C string. */
typedef struct culvert_error {
    char message[512];
} culvert_error;

/* An IP address and port. IPv4 is stored IPv4-mapped (::ffff:a.b.c.d). */
typedef struct culvert_address {
    uint8_t ip[16];
    uint16_t port;
} culvert_address;

/* Which end of the tunnel this process is. */
typedef uint32_t culvert_side;
enum { CULVERT_SERVER = 1, CULVERT_CLIENT = 2 };

#endif
