/* The running kernel's own code, which root can read. */
#pragma once

#include "base/buffer.h"
#include "object/kallsyms.h"

/* Appends a function's bytes. False unless it has that name, at that very address, now. */
bool kernel_memory_read_function(Kallsyms *symbols, const char *name, uint64_t start, Buffer *code);
