/* Where one version of CPython keeps things. script/python.c has the table. */
#pragma once

#include <linux/types.h>

/* Each is an offset in the structure that its name starts with, or 0 where a version lacks it. */
typedef struct PythonOffsets {
    __u16 runtime_interpreters, runtime_gil;
    __u16 interpreter_next, interpreter_threads, interpreter_gil;
    __u16 thread_next, thread_interpreter, thread_id, thread_frame;
    __u16 frame_previous, frame_code, frame_instruction, frame_owner;
    __u16 code_name, code_file, code_lines, code_first_line, code_bytecode;
    __u16 text_characters;
} PythonOffsets;

typedef struct PythonLayout {
    __u64 runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    PythonOffsets at;
    __u8 has_c_frames;   /* a thread points at a _PyCFrame, and that at the frame */
    __u8 has_base_frame; /* a thread's frames stand on one that runs nothing */
    __u8 c_frame_current, c_frame_previous;
    __u8 frame_is_entry, frame_stack_top;
    __u8 frame_size;       /* as far as it is read */
    __u8 instruction_unit; /* in bytes, where a frame has an index and not a pointer */
    __u8 wide_text_extra;  /* by how much later the characters start if they are not ASCII */
} PythonLayout;

enum { MET_CODE_SLOTS = 16 };

typedef struct MetCode {
    __u64 address, key;
} MetCode;

typedef struct PythonCursor {
    __u64 interpreter, candidate, distance, tries, is_id_known; /* of the search for a state */
    __u64 state, frame, c_frame;
    __u64 frame_words[32], code_words[32];
    MetCode met[MET_CODE_SLOTS];
} PythonCursor;
