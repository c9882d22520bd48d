/* Host interface: using what another plugin provides, such as a transport or a layer. */
#ifndef CULVERT_ABI_LOOKUP_H
#define CULVERT_ABI_LOOKUP_H

#include <culvert/abi/base.h>

#define CULVERT_LOOKUP_ID "culvert.lookup/1"

/* Gets the table or, when that is NULL, why there is none. */
typedef void (*culvert_on_found)(void* context, const void* table, culvert_text failure);

typedef struct culvert_lookup {
    uint32_t size;

    /* Finds an entry of some manifest's `provides`, and loads its plugin off the loop. The table
     * stays valid until the handle is released, also if a reload replaces that plugin: release
     * the handles that came from the table first. Streams may outlive it. [loop] */
    culvert_handle* (*find)(const char* interface_id, culvert_text name, culvert_on_found on_found,
                            void* context);
} culvert_lookup;

#endif
