/* Whether a program will give whole stacks, names and lines. It is read, and never run. */
#pragma once

#include "checkup/finding.h"
#include "object/debug_file.h"

/* `name` is looked for as a shell would. For a script, its interpreter is checked. */
[[nodiscard]] Error *checkup_program(const char *name, const DebugSearch *search,
                                     Findings *findings);
