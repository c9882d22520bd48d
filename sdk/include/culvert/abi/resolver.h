/* Plugin interface: looking names up in place of the system's resolver.
 *
 * A client whose config has `dnsServer` asks it for every name that the host dials or resolves. */
#ifndef CULVERT_ABI_RESOLVER_H
#define CULVERT_ABI_RESOLVER_H

#include <culvert/abi/value.h>

#define CULVERT_RESOLVER_ID "culvert.resolver/1"

typedef struct culvert_resolver {
    uint32_t size;

    /* An instance for the whole `config`. Any thread may release it. NULL on failure. [loop] */
    culvert_handle* (*create)(culvert_side side, const culvert_value* config, culvert_error* error);

    /* Fills `found` with addresses, best first, and returns how many: 0 on failure. It may block
     * for some seconds, and several calls may run at once. [any thread but a loop's] */
    size_t (*resolve)(culvert_handle* instance, culvert_text host, culvert_address* found,
                      size_t capacity, culvert_error* error);
} culvert_resolver;

#endif
