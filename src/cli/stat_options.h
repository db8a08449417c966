/* The command line of sear stat. */
#pragma once

#include "cli/counting.h"

typedef struct StatOptions {
    Counting counting;
    char **command;     /* null if there is none */
    char *compared[2];  /* with --compare */
    size_t named_count; /* of the events, those that -e gave */
    size_t shown_count;
    TopDown topdown;
    uint64_t repeats; /* 0 for ever */
    double fail_above;
    const char *output;
    bool appends;
    StringList notices;
} StatOptions;

/* Settles the events too. Ends the program on a usage error. */
void stat_options_parse(StatOptions *stat, int argc, char **argv);
void stat_options_deinit(StatOptions *stat);
