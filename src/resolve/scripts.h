/* The resolver's part for interpreted languages: it finds the interpreters in processes, and weaves
 * their frames into native stacks. */
#pragma once

#include "resolve/script_history.h"
#include "resolve/tasks.h"
#include "resolve/trace.h"

/* It does nothing while `codes.interpreters` is null. */
typedef struct Scripts {
    ScriptCodes codes;
    bool shows_machinery;
    StringList warnings;
    Map engines;  /* by code map; one with no binary stands for no interpreter */
    Map dossiers; /* by process id */
    LiveSlots live_slots;

    /* Of the sample in hand: */
    RegistersList registers; /* the unwinder fills it */
    NativeStack stack;
    Reading reading;
    SiteList woven;
} Scripts;

void scripts_deinit(Scripts *scripts);

void scripts_add_warnings(const Scripts *scripts, Profile *profile);

/* Forgets the codes and calls of processes that have ended; and of all, if they are too many. */
void scripts_trim(Scripts *scripts, const Tasks *tasks);

/* Before code that no process has mapped is destroyed. */
void scripts_forget_code(Scripts *scripts, const CodeMap *code);

/* After a mapping has been applied. */
void scripts_see_mapping(Scripts *scripts, Process *process, const Mapping *mapping);

/* After a fork, a name or an exit has been applied. */
void scripts_see_task(const Scripts *scripts, const Tasks *tasks, const Event *event);

void scripts_see_frames(Scripts *scripts, const Process *process, const Event *event);

/* A sample's stack without an interpreter's records, which come last. */
StackCopy scripts_native_part(StackCopy stack);

/* The last of `sites` are the frames that `registers` is about. Gives what was read of the thread,
 * and sets the sample's flags. */
ScriptThread scripts_weave(Scripts *scripts, Process *process, const Event *event, SiteList *sites,
                           Sample *sample);
