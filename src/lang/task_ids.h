/* A task's ids as sear's own pid namespace has them. */
#pragma once

#include "lang/lower.h"

/* The process's id over the thread's, in one word; 0 for a task outside that namespace. */
Operand task_ids_of_current(Lowerer *lowerer);

Operand task_ids_parent_process(Lowerer *lowerer);
