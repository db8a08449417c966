/* One thing that sear doctor looked at. */
#pragma once

#include "base/vector.h"

typedef enum Health { HEALTH_GOOD, HEALTH_NOTE, HEALTH_LIMITED, HEALTH_BROKEN } Health;

typedef struct Finding {
    Health health;
    char *text;
    char *fix; /* the narrowest command or step; may be null. sear never runs it. */
    const char *topic;
} Finding;

typedef VECTOR(Finding) Findings;

#define FINDING(health, ...) ((Finding){health, string_format(__VA_ARGS__), nullptr, nullptr})

static inline Finding finding_with_fix(Finding finding, const char *fix)
{
    finding.fix = fix ? string_copy(fix) : nullptr;
    return finding;
}

static inline void findings_deinit(Findings *findings)
{
    vector_each(finding, findings) {
        free(finding->text);
        free(finding->fix);
    }
    vector_free(findings);
}
