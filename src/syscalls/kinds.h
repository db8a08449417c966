/* The kinds of value that system calls take and give, and the names of their constants. */
#pragma once

#include "base/buffer.h"
#include "syscalls/record.h"

typedef enum Shape {
    SHAPE_HEX,
    SHAPE_INT,
    SHAPE_SIZE,
    SHAPE_OFFSET,
    SHAPE_MODE,
    SHAPE_NEW_MODE, /* it means something only if the flags before it create a file */
    SHAPE_FILE,
    SHAPE_PATH,
    SHAPE_TEXT,
    SHAPE_BYTES,
    SHAPE_LIST,
    SHAPE_TIME,
    SHAPE_ADDRESS,
    SHAPE_PAIR,
    SHAPE_SIGNAL,
    SHAPE_NAMED,
} Shape;

typedef struct Constant {
    const char *name;
    uint32_t value;
} Constant;

/* A named value is one of its `choices` in the bits of `choice_mask`, and `flags` in the rest. */
typedef struct Kind {
    const char *name;
    Shape shape;
    CopyKind copy;
    uint32_t choice_mask;
    const Constant *choices, *flags; /* each ends with a null name; either may be null */
} Kind;

/* The one that is stated, which may be null; or else the one that goes with its name; or "hex". */
const Kind *kind_of_argument(const char *name, const char *stated);

void kind_append_named(Buffer *text, const Kind *kind, uint32_t value);
