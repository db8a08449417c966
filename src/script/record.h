/* What a walk over an interpreter's frames is given, and what it writes. BPF programs include this
 * too. The records travel with a sample's stack, as pieces at an address that no stack can have.
 *
 *     THREAD  ( [CODE NAME FILE LINES...] FRAME | ENTRY )...  END
 *
 * Frames come innermost first. A run of them is executed by one native call of the interpreter's
 * loop, and an ENTRY ends each run. A code is described until sear says that it knows it. */
#pragma once

#include "script/python_layout.h"

constexpr __u64 SCRIPT_PIECE_ADDRESS = 1ULL << 63;

enum {
    MOST_SCRIPT_STEPS = 2048,
    MOST_SCRIPT_THREADS = 1024,
    LARGEST_SCRIPT_RECORD = 1024,
    MOST_LINE_RECORDS = 64,
    KNOWN_CODE_SLOTS = 1 << 14,
    THREAD_HINT_SLOTS = 1 << 10,
};

/* One in a running process. */
typedef struct Interpreter {
    PythonLayout python;
} Interpreter;

/* Forks keep both of these, and an exec changes them. So a child is known before it first runs. */
static inline __u64 interpreter_key(__u64 start_stack, __u64 end_code)
{
    return start_stack ^ end_code << 17;
}

typedef enum ScriptRecordKind {
    SCRIPT_THREAD,
    SCRIPT_FRAME,
    SCRIPT_ENTRY, /* an address in the loop's native frame, or 0 */
    SCRIPT_END,   /* a ScriptEnd */
    SCRIPT_CODE,
    SCRIPT_NAME, /* this and the next two are characters of `width` bytes */
    SCRIPT_FILE,
    SCRIPT_LINES,
} ScriptRecordKind;

typedef enum ScriptEnd { SCRIPT_TOO_DEEP, SCRIPT_WHOLE, SCRIPT_BROKEN } ScriptEnd;

/* `size` bytes follow, and then padding to a multiple of 8. */
typedef struct ScriptRecord {
    __u16 kind, width;
    __u32 size;
} ScriptRecord;

typedef struct ScriptThread {
    __u64 lock; /* the one that a thread must hold to run a script */
    __u32 holds_lock;
    __u32 is_certain; /* else it is only the likeliest of the interpreter's threads */
} ScriptThread;

typedef struct ScriptFrame {
    __u64 address, code_key;
    __s32 offset;     /* in its bytecode */
    __u32 is_running; /* so no other frame of its run can be inside it; 0 if that is not known */
} ScriptFrame;

typedef struct ScriptCode {
    __u64 key, bytecode;
    __u32 bytecode_size, first_line;
} ScriptCode;

typedef union ScriptValue {
    ScriptFrame frame;
    ScriptThread thread;
    ScriptCode code;
    __u64 word;
} ScriptValue;

/* Where a thread's state was found the last time. */
typedef struct ThreadHint {
    __u64 owner, state, id, expiry_ns;
} ThreadHint;

typedef struct ScriptWalk {
    Interpreter interpreter;
    __u64 salt;
    __u64 mark; /* the thread pointer if `is_mark_exact`, and else the stack pointer */
    __u64 is_mark_exact;
    ThreadHint hint;
    __u64 end;
    ScriptValue out;
    PythonCursor python;
} ScriptWalk;
