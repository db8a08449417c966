/* Who kept whom waiting. Each side is named by its innermost function outside the system's
 * libraries. */
#pragma once

#include "analysis/selection.h"

/* Every field is a name, and 0 where there is none. */
typedef struct BlameKey {
    NameId thread, function, class;
    NameId other, other_function; /* the waker, or the process that held the CPU */
} BlameKey;

typedef struct BlameRow {
    BlameKey key;
    uint64_t total_ns;
} BlameRow;

typedef VECTOR(BlameRow) Blame;

/* Both are heaviest first. The first has every blocked wait, whether or not its waker was seen. */
void blame_wakers(Blame *blame, const Selection *selection);
void blame_cpu_holders(Blame *blame, const Selection *selection);

/* False for the C library and its like, and for the kernel. */
bool function_is_programs_own(const Profile *profile, const Function *function);
