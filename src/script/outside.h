/* Walks an interpreter's frames from outside its process, which runs on undisturbed. */
#pragma once

#include "base/buffer.h"
#include "script/record.h"

typedef struct OutsideRead {
    const Interpreter *interpreter;
    const uint64_t *known_codes; /* KNOWN_CODE_SLOTS of them; another thread may write there */
    uint32_t tid;
    uint64_t sp, salt;
} OutsideRead;

/* What one thread of sear keeps from read to read. */
typedef struct Outside Outside;

Outside *outside_create();
void outside_destroy(Outside *outside);

/* Appends the records of script/record.h. Gives 0, or the errno of a refusal. */
int outside_read(Outside *outside, const OutsideRead *read, Buffer *records);
