/* What a long recording no longer needs: sites that were hit once, and the binaries and containers
 * of processes that have ended. Holding those would also keep deleted files on their disks.
 *
 * The resolver lets go of them first. Traces on their way still point into them, so they are freed
 * by the builder's thread, once it has had all the traces before. */
#pragma once

#include "resolve/builder.h"
#include "resolve/resolver.h"

/* When to look next. A zeroed one is ready. */
typedef struct RetirementPlan {
    uint64_t look_due_ns, code_due_ns;
    unsigned site_seconds; /* the age of the oldest */
    size_t code_count;     /* after the last retirement */
} RetirementPlan;

/* A zeroed one is empty. */
typedef struct Retired {
    VECTOR(Arena) sites;
    CodeMaps code;
    IdList directories; /* descriptors */
} Retired;

void retire_what_is_due(RetirementPlan *plan, Resolver *resolver, uint64_t now_ns,
                        Retired *retired);

/* Only binaries and containers, for whoever keeps its sites. */
void retire_code_if_due(RetirementPlan *plan, Resolver *resolver, uint64_t now_ns,
                        Retired *retired);

/* The first also has the builder forget them. */
void retired_release(Retired *retired, Builder *builder);
void retired_deinit(Retired *retired);
