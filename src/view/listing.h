/* An annotation laid out in lines, for a pipe or for the screen. */
#pragma once

#include "analysis/annotation.h"

#include <jansson.h>

#define SKID_NOTE "A sample lands just after the slow instruction, unless the event is precise."

typedef enum ListingMode {
    LISTING_BOTH,
    LISTING_SOURCE,
    LISTING_INSTRUCTIONS,
    LISTING_MODE_COUNT
} ListingMode;

typedef struct ListingOptions {
    ListingMode mode;
    bool is_intel_syntax;
    bool trusts_source; /* even if it is newer than the binary */
} ListingOptions;

typedef struct ListingLine {
    const AnnotatedInstruction *instruction; /* null for source */
    Weight weight;
    bool has_weight;
    char *text; /* with its address and its arrows */
} ListingLine;

typedef struct Listing {
    VECTOR(ListingLine) lines;
    StringList warnings;
} Listing;

/* It borrows from the annotation. */
void listing_init(Listing *listing, const Annotation *annotation, const ListingOptions *options);
void listing_deinit(Listing *listing);

/* In perf annotate's layout. */
void listing_print(FILE *out, const Listing *listing, const Annotation *annotation,
                   const char *event, bool shows_counts);

json_t *annotation_json(const Annotation *annotation);
