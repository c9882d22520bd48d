/* How a plugin and the host find each other.
 *
 * A plugin is one shared object with a manifest and one exported symbol. The host reads the
 * manifest from the file, and loads the code only when something needs it. */
#ifndef CULVERT_ABI_PLUGIN_H
#define CULVERT_ABI_PLUGIN_H

#include <culvert/abi/base.h>

/* The ELF section that holds the manifest, as JSON. `culvert_add_plugin` in CMake fills it. */
#define CULVERT_MANIFEST_SECTION ".culvert.manifest"

typedef struct culvert_host {
    uint32_t size;

    /* The host's table for an id such as CULVERT_LOOP_ID, or NULL. Tables live as long as the
     * process. [any thread] */
    const void* (*find)(const char* interface_id);
} culvert_host;

typedef struct culvert_plugin {
    uint32_t size;

    /* The table for one entry of the manifest's `provides`, or NULL. It lives as long as the
     * plugin is loaded. [any thread] */
    const void* (*find)(const char* interface_id, const char* name);

    /* How many things of the plugin's making are alive that no handle of the host's stands for:
     * streams, and work that is offloaded. A replaced plugin is unloaded once the host holds no
     * handle from it and this is 0. May be NULL if it makes no such things. [any thread] */
    uint64_t (*loose_objects)(void);
} culvert_plugin;

#ifdef __cplusplus
extern "C" {
#endif

/* The one exported symbol. Called once, after loading; `host` lives as long as the process.
 * Returns NULL if the plugin cannot work with this host. [any thread] */
__attribute__((visibility("default"))) const culvert_plugin*
culvert_plugin_entry(const culvert_host* host);

#ifdef __cplusplus
}
#endif

#endif
