/* One step of a walk: from a frame's registers to its caller's. */
#pragma once

#include "unwind/rule.h"
#include "unwind/stack_copy.h"

typedef enum StepResult { STEP_DONE, STEP_MISSING_MEMORY, STEP_BAD_RULE } StepResult;

/* `is_exact` says that the frame was interrupted, and is not in the middle of a call. */
StepResult step_to_caller(const Arch *arch, const Rule *rule, bool is_exact, StackReader *stack,
                          const Registers *frame, Registers *caller);
