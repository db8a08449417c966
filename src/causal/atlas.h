/* Answers the runtime's questions: at each address is a site, or else a rule for unwinding. */
#pragma once

#include "base/intern.h"
#include "causal/board.h"
#include "causal/programs.h"

/* The names are printable. */
typedef struct CodeSite {
    char *function;
    char *line; /* as in "src/io.c:80"; null if it has none */
} CodeSite;

/* Set the first three, and zero the rest. */
typedef struct Atlas {
    Board *board;
    Programs *programs;
    bool are_lines;

    VECTOR(CodeSite) sites; /* by half of a site's number; the first is none */
    Map by_name, rules;
    Program *modules[MOST_MODULES];
    uint32_t answered_count;
    SourcePlaces places;
} Atlas;

/* Answers for a millisecond or so. True if there is more to do. */
bool atlas_answer(Atlas *atlas);
void atlas_deinit(Atlas *atlas);
