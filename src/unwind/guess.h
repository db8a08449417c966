/* Stepping out of code that has no unwind data.
 *
 * Such code may keep a frame pointer, or be a leaf with its return address still where the call
 * left it. A stale frame pointer looks just like a live one, and following it silently drops
 * frames. So each candidate is checked against the instruction before its return address: it must
 * be a call, and a direct call must lead to the function that we are in. */
#pragma once

#include "unwind/step.h"
#include "unwind/walk.h"

StepResult guess_caller(const Walk *walk, const Site *site, bool is_exact, StackReader *stack,
                        const Registers *frame, Registers *caller);

/* /proc does not show a blocked thread's frame pointer. For a function whose rule needs one, this
 * looks past its locals for the record that it made on entry, and steps from there. */
bool guess_frame_record(const Walk *walk, const Site *site, bool is_exact, StackReader *stack,
                        const Registers *frame, Registers *caller);

/* Before version 15, clang describes only the body of an arm64 function, and not the paths that
 * never set up its frame. Corrects the `result` of such a rule from the link register, and says so.
 */
bool guess_frameless_path(const Walk *walk, const Site *site, StepResult result, StackReader *stack,
                          const Registers *frame, Registers *caller);
