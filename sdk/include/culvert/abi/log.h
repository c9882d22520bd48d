/* Host interface: the log. */
#ifndef CULVERT_ABI_LOG_H
#define CULVERT_ABI_LOG_H

#include <culvert/abi/base.h>

#define CULVERT_LOG_ID "culvert.log/1"

typedef uint32_t culvert_level;
enum { CULVERT_TRACE, CULVERT_DEBUG, CULVERT_INFO, CULVERT_WARN, CULVERT_ERROR };

typedef struct culvert_log {
    uint32_t size;

    /* Writes one line. Control characters are escaped, so a peer's text is safe. [any thread] */
    void (*write)(culvert_level level, culvert_text message);
} culvert_log;

#endif
