/* Host interface: secrets that outlast a plugin's instances and versions. */
#ifndef CULVERT_ABI_SEED_H
#define CULVERT_ABI_SEED_H

#include <culvert/abi/base.h>

#define CULVERT_SEEDS_ID "culvert.seeds/1"

typedef struct culvert_seeds {
    uint32_t size;

    /* 32 random bytes that are the same for `name` until the process ends, and live that long.
     * Derive a generated key from them, and a reload does not change it. [any thread] */
    culvert_text (*seed)(culvert_text name);
} culvert_seeds;

#endif
