/* Plugin interface: a command of the program.
 *
 * Its name is an end and a word: "client nathole" is `culvert client nathole ...`. */
#ifndef CULVERT_ABI_COMMAND_H
#define CULVERT_ABI_COMMAND_H

#include <culvert/abi/value.h>

#define CULVERT_COMMAND_ID "culvert.command/1"

/* The host prints the lines of `output`, and exits with `status`. */
typedef void (*culvert_on_exit)(void* context, int32_t status, culvert_text output);

typedef struct culvert_command {
    uint32_t size;

    /* `words` are the arguments behind the name, less the host's `-c FILE`. `config` is that file,
     * or NULL. Calls `on_exit` once, and may do so before it returns. NULL is a complaint about the
     * arguments. [loop] */
    culvert_handle* (*start)(const culvert_text* words, size_t count, const culvert_value* config,
                             culvert_on_exit on_exit, void* context, culvert_error* error);
} culvert_command;

#endif
