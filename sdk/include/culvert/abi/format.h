/* Plugin interface: a config file format. It turns a file's text into JSON, value by value. */
#ifndef CULVERT_ABI_FORMAT_H
#define CULVERT_ABI_FORMAT_H

#include <culvert/abi/base.h>

#define CULVERT_FORMAT_ID "culvert.format/1"

/* Receives one value, depth first. Lines count from 1. Inside an object, `key` comes before each
 * member. Every function returns 0 when the host wants no more, and `parse` should then return. */
typedef struct culvert_builder {
    uint32_t size;
    int32_t (*begin_object)(struct culvert_builder* builder, uint32_t line);
    int32_t (*begin_array)(struct culvert_builder* builder, uint32_t line);
    int32_t (*end)(struct culvert_builder* builder);
    int32_t (*key)(struct culvert_builder* builder, culvert_text key, uint32_t line);
    int32_t (*text)(struct culvert_builder* builder, culvert_text value, uint32_t line);
    int32_t (*integer)(struct culvert_builder* builder, int64_t value, uint32_t line);
    int32_t (*number)(struct culvert_builder* builder, double value, uint32_t line);
    int32_t (*boolean)(struct culvert_builder* builder, int32_t value, uint32_t line);
    int32_t (*null)(struct culvert_builder* builder, uint32_t line);

    /* Reports that the text is not well formed. */
    int32_t (*problem)(struct culvert_builder* builder, culvert_text message, uint32_t line);
} culvert_builder;

typedef struct culvert_format {
    uint32_t size;

    /* Feeds the whole of `text`, which is UTF-8 without a byte-order mark, to `builder`.
     * [any thread] */
    void (*parse)(culvert_text text, culvert_builder* builder);
} culvert_format;

#endif
