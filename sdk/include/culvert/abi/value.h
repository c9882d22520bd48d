/* Host interface: reading configuration.
 *
 * A value is read-only JSON that has passed its schema and has its defaults filled in, so a
 * plugin needs no parser and no checks of type. NULL stands for an absent value and is accepted
 * everywhere; an absent value, or one of another type, reads as empty or 0. What these functions
 * return lives as long as the value that was handed to the plugin. All are [any thread]. */
#ifndef CULVERT_ABI_VALUE_H
#define CULVERT_ABI_VALUE_H

#include <culvert/abi/base.h>

#define CULVERT_VALUES_ID "culvert.values/1"

typedef struct culvert_value culvert_value;

typedef struct culvert_values {
    uint32_t size;

    const culvert_value* (*member)(const culvert_value* object, culvert_text key);

    /* The elements of an array, or the members of an object in the order of their keys. */
    size_t (*count)(const culvert_value* value);
    const culvert_value* (*element)(const culvert_value* value, size_t index);
    culvert_text (*key)(const culvert_value* object, size_t index);

    culvert_text (*text)(const culvert_value* value);

    /* Booleans read as 0 and 1. */
    int64_t (*integer)(const culvert_value* value);
    double (*number)(const culvert_value* value);
} culvert_values;

#endif
