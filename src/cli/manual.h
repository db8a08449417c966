/* Help in other forms, made from a verb's own table of options. */
#pragma once

#include <argp.h>

/* What scripts give for these. */
#define LIST_OPTION "list-options"
#define MANUAL_OPTION "man-page"

/* `title` is as in "sear mem record". */
void manual_print_examples(const char *title);

/* For a shell's completions: each option, a tab, and what it does. */
void manual_list_options(const struct argp *argp);

void manual_print_page(const char *title, const struct argp *argp);

/* sear's own page. */
void manual_print_overview();
