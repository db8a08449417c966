/* A thread that is blocked in a call stands still, so its arguments can be read from outside. */
#pragma once

#include "syscalls/record.h"

/* Adds the copies that syscalls/copies.bpf.h would, as far as /proc gives them. */
void open_call_add_copies(CallRecord *record, const CallSettings *settings);
