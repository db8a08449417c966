/* Every binary that the target has mapped, each opened once, as soon as it is seen.
 * A file is known by its inode, never by its path: paths get rebuilt, deleted and mounted over. */
#pragma once

#include "event/event.h"
#include "kernel/root.h"
#include "resolve/recorded_files.h"
#include "unwind/code_map.h"

typedef struct CodeSet {
    const DebugSearch *search;
    RecordedFiles *recorded; /* null for a live target */
    double started;          /* in seconds since 1970 */
    CodeMaps all;
    Map files;
    RootSet roots;
    CodeMap *kernel, *unknown, *vdso;
    CodeMap *other_kernel_code; /* what none of a recording's mappings holds */
} CodeSet;

void code_set_init(CodeSet *set, const DebugSearch *search);
void code_set_deinit(CodeSet *set);

/* The events come from a file, so nothing may be assumed of this machine's processes or kernel. */
void code_set_use_recorded(CodeSet *set, RecordedFiles *recorded);

/* For a recorded mapping of the kernel or a module. Null for a live target. */
CodeMap *code_set_add_kernel_part(CodeSet *set, const MappingEvent *mapping);

/* The file or the vDSO behind a mapping event. Null for memory that the process filled itself. */
CodeMap *code_set_for_mapping(CodeSet *set, const Event *event);

/* For all the code that the event's process makes. */
CodeMap *code_set_add_anonymous(CodeSet *set, const Event *event);

/* A runtime announces its jitdump by mapping it as if it were code. */
bool code_set_is_jitdump(const Event *event);
void code_set_open_jitdump(CodeSet *set, const Event *event, CodeMap *anonymous_code);

CodeMap *code_set_add_kernel_function(CodeSet *set, const MappingEvent *function);

/* Hands over the processes' code that is neither marked as in use nor was asked for since the last
 * call, with the directories that only it needed. Clears the marks. */
void code_set_take_unused(CodeSet *set, CodeMaps *unused, IdList *directories);
