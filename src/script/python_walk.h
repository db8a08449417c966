/* Walks one thread's Python frames. It is compiled twice: into BPF programs, which run it at the
 * instant of a sample, and into sear, which runs it on another process. Nothing that it reads is
 * trusted, and every loop has a bound. Whoever includes it has defined:
 *
 *     SCRIPT_STEP, SCRIPT_INLINE   how functions are declared; the verifier checks a step just
 *                                  once, and lets calls nest only eight deep
 *     script_read                  reads the target's memory, and gives zeros if it cannot
 *     script_put, script_put_text  write a record, from `out` or from the target's memory
 *     script_knows                 whether a code needs no description
 */
#pragma once

#include "script/record.h"

/* These are the same in every version. */
enum { OBJECT_TYPE = 8, OBJECT_SIZE = 16, BYTES_DATA = 32, TEXT_HASH = 24, TEXT_STATE = 32 };
enum { GIL_HOLDER = 8, GIL_LOCKED = 16, CODE_READ_SIZE = 144, FIRST_C_OWNER = 3, POINTER_TAGS = 3 };

/* On arm64 a pthread_t lies this little way below the thread pointer. On x86-64 they are equal. */
enum { THREAD_BLOCK_SIZE = 4096, LOOP_SIDE = 32, LARGEST_BYTECODE = 1 << 26 };

SCRIPT_INLINE __u64 python_word(ScriptWalk *walk, __u64 address)
{
    __u64 word;
    script_read(walk, &word, sizeof word, address);
    return word;
}

/* The bytes from `offset` to the end of its word. */
SCRIPT_INLINE __u64 python_field(const __u64 *words, __u64 offset)
{
    return *(const __u64 *)((const char *)words + (offset & 0xf8)) >> offset % 8 * 8;
}

SCRIPT_INLINE __u64 python_top_frame(ScriptWalk *walk, __u64 thread)
{
    const PythonLayout *layout = &walk->interpreter.python;
    __u64 top = walk->python.c_frame = python_word(walk, thread + layout->at.thread_frame);
    if (layout->has_base_frame && !python_word(walk, top + layout->at.frame_previous))
        return 0;
    return layout->has_c_frames ? python_word(walk, top + layout->c_frame_current) : top;
}

SCRIPT_INLINE int python_enter_state(ScriptWalk *walk, __u64 thread)
{
    walk->python.state = thread;
    return (walk->python.frame = python_top_frame(walk, thread)) != 0;
}

/* A thread's pthread_t points just above its stack. The main thread's stack is above them all, and
 * it is last in the list. Gives whether to go on. */
SCRIPT_STEP int python_try_thread(ScriptWalk *walk)
{
    if (!walk)
        return 0;
    const PythonOffsets *at = &walk->interpreter.python.at;
    PythonCursor *cursor = &walk->python;
    __u64 thread = cursor->candidate;
    if (++cursor->tries > MOST_SCRIPT_THREADS)
        return 0;
    if (!thread) {
        if (!cursor->interpreter)
            return 0;
        cursor->candidate = python_word(walk, cursor->interpreter + at->interpreter_threads);
        cursor->interpreter = python_word(walk, cursor->interpreter + at->interpreter_next);
        return 1;
    }
    cursor->candidate = python_word(walk, thread + at->thread_next);
    __u64 id = python_word(walk, thread + at->thread_id);
    if (cursor->is_id_known)
        return id != walk->hint.id || !python_enter_state(walk, thread);
    __u64 distance = walk->is_mark_exact ? walk->mark - id
                     : id >= walk->mark  ? id - walk->mark
                                         : ~0ULL;
    if (distance > cursor->distance)
        return 1;
    cursor->distance = distance;
    walk->hint.state = thread;
    walk->hint.id = id;
    /* A state that was made for another thread has its maker's id at first. */
    return !walk->is_mark_exact || !python_top_frame(walk, thread);
}

SCRIPT_STEP int python_try_threads(ScriptWalk *walk)
{
    for (int i = 0; i < LOOP_SIDE; i++)
        if (!python_try_thread(walk))
            return 0;
    return 1;
}

/* Goes on from where it last stopped. Gives whether it has entered a state that has frames. */
SCRIPT_STEP int python_search(ScriptWalk *walk)
{
    if (!walk)
        return 0;
    walk->python.frame = walk->python.candidate = 0;
    for (int i = 0; i < MOST_SCRIPT_THREADS / LOOP_SIDE && python_try_threads(walk); i++) {
    }
    return walk->python.frame != 0;
}

/* A thread has a state in each interpreter that it has entered. The newest interpreter is first
 * in the list, and is taken to be the innermost. */
SCRIPT_INLINE int python_find_thread(ScriptWalk *walk)
{
    const PythonLayout *layout = &walk->interpreter.python;
    PythonCursor *cursor = &walk->python;
    ThreadHint *hint = &walk->hint;
    __u64 newest = python_word(walk, layout->runtime + layout->at.runtime_interpreters);
    if (!hint->state || python_word(walk, hint->state + layout->at.thread_id) != hint->id ||
        !python_enter_state(walk, hint->state)) {
        hint->state = cursor->tries = cursor->is_id_known = 0;
        cursor->distance = walk->is_mark_exact ? THREAD_BLOCK_SIZE : -1ULL;
        cursor->interpreter = newest;
        python_search(walk);
        if (!hint->state)
            return 0;
        python_enter_state(walk, hint->state);
    }
    cursor->tries = cursor->interpreter = 0;
    cursor->is_id_known = 1;
    if (python_word(walk, newest + layout->at.interpreter_next)) {
        cursor->interpreter = newest;
        if (!python_search(walk))
            cursor->state = hint->state;
    }
    return 1;
}

SCRIPT_INLINE int python_put_text(ScriptWalk *walk, __u32 kind, __u64 text)
{
    enum { IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
    const PythonLayout *layout = &walk->interpreter.python;
    __u64 state = python_word(walk, text + TEXT_STATE);
    __u32 width = state >> 2 & 7;
    if (!(state & IS_COMPACT))
        return 0;
    return script_put_text(walk, kind | width << 16,
                           text + layout->at.text_characters +
                               (state & IS_ASCII ? 0 : layout->wide_text_extra),
                           python_word(walk, text + OBJECT_SIZE) * width);
}

SCRIPT_STEP int python_describe_code(ScriptWalk *walk, __u64 code, __u64 key)
{
    if (!walk)
        return 0;
    const PythonLayout *layout = &walk->interpreter.python;
    const __u64 *words = walk->python.code_words;
    __u64 bytecode = code + layout->at.code_bytecode, size = 2 * python_field(words, OBJECT_SIZE);
    if (layout->instruction_unit) {
        __u64 bytes = python_field(words, layout->at.code_bytecode);
        bytecode = bytes + BYTES_DATA;
        size = python_word(walk, bytes + OBJECT_SIZE);
    }
    walk->out.code = (ScriptCode){key, bytecode, size < LARGEST_BYTECODE ? (__u32)size : 0,
                                  (__u32)python_field(words, layout->at.code_first_line)};
    script_put(walk, SCRIPT_CODE, sizeof(ScriptCode));
    python_put_text(walk, SCRIPT_NAME, python_field(words, layout->at.code_name));
    python_put_text(walk, SCRIPT_FILE, python_field(words, layout->at.code_file));
    __u64 lines = python_field(words, layout->at.code_lines);
    size = python_word(walk, lines + OBJECT_SIZE);
    for (__u64 done = 0; done < size && done < (__u64)MOST_LINE_RECORDS * LARGEST_SCRIPT_RECORD;
         done += LARGEST_SCRIPT_RECORD)
        if (!script_put_text(walk, SCRIPT_LINES, lines + BYTES_DATA + done, size - done))
            break;
    return 0;
}

SCRIPT_INLINE __u64 python_mix(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* A freed code's address is soon another's, so its key is made of much that is fixed in it. */
SCRIPT_INLINE __u64 python_code_key(ScriptWalk *walk, __u64 code)
{
    const PythonOffsets *at = &walk->interpreter.python.at;
    const __u64 *words = walk->python.code_words;
    __u64 name = python_field(words, at->code_name), key = python_mix(walk->salt, code);
    for (int i = 2; i < 6; i++)
        key = python_mix(key, words[i]);
    key = python_mix(python_mix(key, name), python_word(walk, name + TEXT_HASH));
    key = python_mix(key, python_field(words, at->code_file));
    key = python_mix(key, python_field(words, at->code_lines));
    return python_mix(key, (__u32)python_field(words, at->code_first_line));
}

/* Gives the code's key, or 0 if it is no code. One that is further up this stack is not read again.
 */
SCRIPT_INLINE __u64 python_meet_code(ScriptWalk *walk, __u64 code)
{
    PythonCursor *cursor = &walk->python;
    MetCode *met = &cursor->met[python_mix(0, code) % MET_CODE_SLOTS];
    if (met->address == code)
        return met->key;
    script_read(walk, cursor->code_words, CODE_READ_SIZE, code);
    if (python_field(cursor->code_words, OBJECT_TYPE) != walk->interpreter.python.code_type)
        return 0;
    __u64 key = python_code_key(walk, code);
    *met = (MetCode){code, key};
    if (!script_knows(walk, key))
        python_describe_code(walk, code, key);
    return key;
}

SCRIPT_INLINE int python_stop(ScriptWalk *walk, ScriptEnd end)
{
    walk->end = end;
    return 0;
}

SCRIPT_INLINE int python_put_entry(ScriptWalk *walk, __u64 anchor)
{
    walk->out.word = anchor;
    return script_put(walk, SCRIPT_ENTRY, sizeof anchor);
}

SCRIPT_STEP int python_step(ScriptWalk *walk)
{
    if (!walk)
        return 0;
    const PythonLayout *layout = &walk->interpreter.python;
    PythonCursor *cursor = &walk->python;
    const __u64 *words = cursor->frame_words;
    __u64 frame = cursor->frame;
    if (!frame)
        return python_stop(walk, SCRIPT_WHOLE);
    script_read(walk, cursor->frame_words, layout->frame_size, frame);
    cursor->frame = python_field(words, layout->at.frame_previous);
    /* Since 3.12, the loop puts a frame of its own on the native stack. */
    if (layout->at.frame_owner &&
        (__u8)python_field(words, layout->at.frame_owner) >= FIRST_C_OWNER)
        return layout->has_base_frame && !cursor->frame ? 1 : python_put_entry(walk, frame);

    __u64 code = python_field(words, layout->at.frame_code) & ~(__u64)POINTER_TAGS;
    __u64 key = cursor->frame == frame ? 0 : python_meet_code(walk, code);
    if (!key)
        return python_stop(walk, SCRIPT_BROKEN);
    __u64 place = python_field(words, layout->at.frame_instruction);
    place = layout->instruction_unit ? place * layout->instruction_unit
                                     : place - code - layout->at.code_bytecode;
    walk->out.frame = (ScriptFrame){frame, key, (__s32)place,
                                    layout->frame_stack_top &&
                                        (__s32)python_field(words, layout->frame_stack_top) == -1};
    if (!script_put(walk, SCRIPT_FRAME, sizeof(ScriptFrame)))
        return 0;
    if (layout->instruction_unit) /* Before 3.11, each frame had a call of the loop to itself. */
        return python_put_entry(walk, 0);
    if (!layout->frame_is_entry || !(__u8)python_field(words, layout->frame_is_entry))
        return 1;
    __u64 anchor = cursor->c_frame;
    cursor->c_frame = python_word(walk, anchor + layout->c_frame_previous);
    return python_put_entry(walk, anchor);
}

SCRIPT_STEP int python_steps(ScriptWalk *walk)
{
    for (int i = 0; i < LOOP_SIDE; i++)
        if (!python_step(walk))
            return 0;
    return 1;
}

SCRIPT_INLINE int python_enter_outer_state(ScriptWalk *walk)
{
    if (walk->end != SCRIPT_WHOLE || !walk->python.interpreter || !python_search(walk))
        return 0;
    walk->end = SCRIPT_TOO_DEEP;
    return 1;
}

/* Writes nothing for a thread that the interpreter does not have. */
SCRIPT_INLINE int python_walk(ScriptWalk *walk)
{
    if (!python_find_thread(walk))
        return 0;
    const PythonLayout *layout = &walk->interpreter.python;
    __u64 thread = walk->python.state, gil = layout->runtime + layout->at.runtime_gil;
    if (!layout->at.runtime_gil)
        gil = python_word(walk, python_word(walk, thread + layout->at.thread_interpreter) +
                                    layout->at.interpreter_gil);
    walk->out.thread = (ScriptThread){gil,
                                      python_word(walk, gil + GIL_HOLDER) == thread &&
                                          (__u32)python_word(walk, gil + GIL_LOCKED) == 1,
                                      (__u32)walk->is_mark_exact};
    script_put(walk, SCRIPT_THREAD, sizeof(ScriptThread));
    __builtin_memset(walk->python.met, 0, sizeof walk->python.met);
    walk->end = SCRIPT_TOO_DEEP;
    for (int i = 0; i < MOST_SCRIPT_STEPS / LOOP_SIDE; i++)
        if (!python_steps(walk) && !python_enter_outer_state(walk))
            break;
    walk->out.word = walk->end;
    return script_put(walk, SCRIPT_END, sizeof walk->end);
}
