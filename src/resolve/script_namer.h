/* Gives a line of a script its place in a profile. */
#pragma once

#include "profile/profile.h"
#include "resolve/script_codes.h"

/* A zeroed one is empty. */
typedef struct ScriptNamer {
    Map files; /* by binary: the qualified names in it, by first line */
    Arena memory;
} ScriptNamer;

void script_namer_deinit(ScriptNamer *namer);
LocationId script_namer_location(ScriptNamer *namer, Profile *profile, const ScriptSite *line);
