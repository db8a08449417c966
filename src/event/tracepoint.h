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

typedef struct TracepointField {
    const char *name, *type; /* the type is in C, as in "char[16]" */
    uint32_t offset, size;
    bool is_signed;
    bool is_dynamic;  /* it holds the offset and the size of its contents */
    bool is_relative; /* and that offset counts from its own end */
} TracepointField;

typedef VECTOR(TracepointField) TracepointFields;

typedef struct Tracepoint Tracepoint;

/* Fields that cannot be parsed are left out. */
Tracepoint *tracepoint_create(const char *format);
void tracepoint_destroy(Tracepoint *tracepoint);

/* Its own, without those that all tracepoints have. */
const TracepointFields *tracepoint_fields(const Tracepoint *tracepoint);

/* A bit for each argument of a system call that points to a path, if the kernel does not itself
 * put the paths in the record. They are then read from the memory that was copied with the sample.
 */
unsigned tracepoint_path_arguments(const Tracepoint *tracepoint);

/* Appends the sample's fields. Their texts go in the arena. */
void tracepoint_decode(const Tracepoint *tracepoint, const SampleEvent *sample, Arena *texts,
                       FieldValues *values);
