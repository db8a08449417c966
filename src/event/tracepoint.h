/* The fields of a tracepoint's records, decoded by the format that the kernel publishes. */
#pragma once

#include "base/vector.h"
#include "event/event.h"

/* These numbers are stored in recordings. */
typedef enum ValueKind { VALUE_UNSIGNED, VALUE_SIGNED, VALUE_ADDRESS, VALUE_TEXT } ValueKind;

typedef struct FieldValue {
    const char *name; /* lasts as long as the tracepoint */
    ValueKind kind;
    uint64_t number;
    const char *text;
} FieldValue;

typedef VECTOR(FieldValue) FieldValues;

typedef struct Tracepoint Tracepoint;

/* Null if the format cannot be parsed. */
Tracepoint *tracepoint_create(const char *format);
void tracepoint_destroy(Tracepoint *tracepoint);

/* The first of its own fields, as libtraceevent lists them. */
const struct tep_format_field *tracepoint_fields(const Tracepoint *tracepoint);

/* A bit for each argument of a system call that points to a path, if the kernel does not itself
 * put the paths in the record. They are then read from the memory that was copied with the sample.
 */
unsigned tracepoint_path_arguments(const Tracepoint *tracepoint);

/* Appends the sample's fields. Their texts go in the arena. */
void tracepoint_decode(const Tracepoint *tracepoint, const SampleEvent *sample, Arena *texts,
                       FieldValues *values);
