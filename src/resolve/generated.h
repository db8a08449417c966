/* Frames in code that a runtime made. Unlike a file's, its addresses change their meaning over
 * time, and their names may come late: the JVM writes its map only as it exits. */
#pragma once

#include "profile/profile.h"
#include "unwind/code_map.h"

/* A zeroed one is empty. */
typedef struct Generated {
    Map runtimes;   /* by binary */
    uint64_t epoch; /* a runtime's files are read at most once in each */
} Generated;

void generated_deinit(Generated *generated);

/* Before it serves another profile. It keeps the names that it has read: their files may be gone.
 */
void generated_leave_profile(Generated *generated);

/* Sets SAMPLE_AMBIGUOUS in the sample if need be. */
FrameId generated_frame(Generated *generated, Profile *profile, const Site *site, Sample *sample);

/* Stores the code around a site, if a jitdump has it. No file would have it later. */
void generated_keep_code(Generated *generated, Profile *profile, const Site *site, uint64_t time_ns,
                         FunctionId function);

/* Renames the frames that had no name, and have one by now. */
void generated_catch_up(Generated *generated, Profile *profile);

/* Before the binary is destroyed. */
void generated_forget(Generated *generated, Profile *profile, const Binary *binary);
