/* One function's instructions, each with its samples and its place in the source. */
#pragma once

#include "analysis/selection.h"
#include "arch/decoder.h"
#include "resolve/code_finder.h"

typedef struct AnnotatedInstruction {
    uint64_t address, target;
    Flow flow;
    const char *text;
    const char *target_name; /* printable; null if it has none, or lies in this function */
    const char *file;        /* raw; null where there is no source line */
    uint32_t line;
    const char *inlined; /* the calls that it was inlined through, innermost first; or null */
    Weight weight;
} AnnotatedInstruction;

typedef struct Annotation {
    const char *name, *module; /* printable */
    VECTOR(AnnotatedInstruction) instructions;
    Weight weight;
    uint64_t built_unix_ns;
    bool is_source_only; /* a script has a row for each sampled line, and no instructions */
    StringList warnings;
    Arena text;
} Annotation;

typedef struct FunctionWeight {
    FunctionId function;
    Weight weight;
} FunctionWeight;

typedef VECTOR(FunctionWeight) FunctionWeights;

/* The real functions that samples were taken in, heaviest first. With `wanted`, which has a flag
 * for each function, only the samples in those count, inlined or not. */
void annotation_list_functions(FunctionWeights *list, const Selection *selection,
                               const bool *wanted);

/* It borrows nothing from the profile. On failure it must still be deinitialised. */
[[nodiscard]] Error *annotation_init(Annotation *annotation, const Selection *selection,
                                     FunctionId function, CodeFinder *finder, bool is_intel_syntax);
void annotation_deinit(Annotation *annotation);

/* The instruction that holds an address, or null. */
AnnotatedInstruction *annotation_find(const Annotation *annotation, uint64_t address);
