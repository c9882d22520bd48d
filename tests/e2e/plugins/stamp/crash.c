/* Makes a library die while it is being loaded. */

#include <stdlib.h>

/* A sanitizer would catch a bad pointer, and turn it into an exit. */
__attribute__((constructor)) static void crash(void) {
    abort();
}
