/* A call's arguments and result as text. All of it is printable, whatever the target passed. */
#pragma once

#include "syscalls/catalog.h"

/* False, with nothing appended, for one that this call does not use. `copies` follow the call. */
bool argument_append(Buffer *text, const Signature *signature, size_t index, const SystemCall *call,
                     Bytes copies);

/* Such as "ENOENT"; for a number that has no name, it is written to `spare`. */
const char *errno_name(uint32_t number, char spare[16]);

/* As in "3" or "-1 ENOENT (No such file or directory)". */
void result_append(Buffer *text, const Signature *signature, const SystemCall *call);
