/* One libFuzzer program for every parser. SEAR_FUZZ names the target. It runs in a scratch
 * directory that seeds.py has filled. */
#pragma once

#include "base/error.h"
#include "format/input.h"
#include "profile/profile.h"

typedef void FuzzTarget(Bytes bytes);

FuzzTarget fuzz_sear, fuzz_perf_data, fuzz_script, fuzz_folded, fuzz_pprof, fuzz_unwind, fuzz_jit,
    fuzz_coz, fuzz_events, fuzz_bpf;

/* A file that holds the bytes, until the next call. The descriptor is borrowed. */
int fuzz_file(Bytes bytes);

/* A new string. */
char *fuzz_text(Bytes bytes);

/* Takes over the error. */
bool fuzz_succeeds(Error *error);

/* For output that nobody reads. */
FILE *fuzz_sink();

/* Shows a profile in one of the views or exports, by `choice`. It may add to the profile. */
void fuzz_view(Profile *profile, size_t choice);
