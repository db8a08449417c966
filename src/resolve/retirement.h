/* What a long recording no longer needs: sites that were hit once, and the binaries and containers
 * of processes that have ended. Holding those would also keep deleted files on their disks.
 *
 * The resolver lets go of them first. Traces on their way still point into them, so they are freed
 * by the builder's thread, once it has had all the traces before. */
#pragma once

#include "resolve/builder.h"
#include "resolve/resolver.h"

/* When it last looked, and last let go of each kind. A zeroed one is ready. */
typedef struct RetirementPlan {
    uint64_t looked_ns, sites_ns, code_ns;
    size_t code_count; /* what was left then */
} RetirementPlan;

/* A zeroed one is empty. */
typedef struct Retired {
    VECTOR(Arena) sites;
    CodeMaps code;
    IdList directories; /* descriptors */
} Retired;

void retire_what_is_due(RetirementPlan *plan, Resolver *resolver, uint64_t now_ns,
                        Retired *retired);

void retired_release(Retired *retired, Builder *builder);
