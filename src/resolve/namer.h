/* Gives a site its function, source line and inlined calls, as a frame of a profile. */
#pragma once

#include "object/debug_info.h"
#include "resolve/kernel_namer.h"
#include "resolve/script_namer.h"

typedef struct Namer {
    Profile *profile;
    Map modules; /* by binary */
    KernelNamer kernel;
    ScriptNamer scripts;
    SourcePlaces places;
    bool skips_lines; /* and inlined calls: symbols alone are much quicker to read */
} Namer;

void namer_init(Namer *namer, Profile *profile);
void namer_deinit(Namer *namer);

/* Before the binary is destroyed. */
void namer_forget(Namer *namer, const Binary *binary);

/* Always gives a frame: where nothing is known, one that says only where the code is. */
FrameId namer_frame(Namer *namer, const Site *site);

/* The same, for a site in a file, without making the frame. */
LocationId namer_location(Namer *namer, const Site *site);

/* Adds to a chain the labels for the variable and the field at an address, if there is one. */
LabelId namer_data_labels(Namer *namer, Binary *binary, uint64_t elf_address, LabelId previous);
