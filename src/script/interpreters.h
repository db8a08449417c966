/* Which processes have an interpreter, and which of their codes sear knows. The resolver finds that
 * out and tells it here, to whatever walks frames: BPF programs, and any of sear's threads. */
#pragma once

#include "kernel/bpf_object.h"
#include "script/outside.h"
#include "unwind/stack_copy.h"

typedef struct Interpreters Interpreters;

Interpreters *interpreters_create();
void interpreters_destroy(Interpreters *all);

/* Before anything is announced. The object is loaded, has capture/stack_copy.bpf.h in it, and must
 * outlast the last announcement. */
void interpreters_serve(Interpreters *all, const struct bpf_object *object);

/* A process that is still in its exec must be announced again. A forked one is known to BPF. */
void interpreters_announce(Interpreters *all, uint32_t pid, const Interpreter *interpreter,
                           bool is_forked);
void interpreters_withdraw(Interpreters *all, uint32_t pid);

void interpreters_know_code(Interpreters *all, uint64_t key);
void interpreters_forget_code(Interpreters *all, uint64_t key);

/* Waits until some process has one. False, for good, once `interpreters_end_waiting` is called. */
bool interpreters_await(Interpreters *all);
void interpreters_end_waiting(Interpreters *all);

/* Reads a thread's frames from outside, into a new block; or none. `outside` is the calling
 * thread's own, and is made on first use. */
StackPiece interpreters_read(Interpreters *all, Outside **outside, uint32_t pid, uint32_t tid,
                             uint64_t sp);

/* The errno with which such a read was last refused, or 0. */
int interpreters_refusal(const Interpreters *all);
