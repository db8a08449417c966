/* What the verbs' option parsers share. Each of these ends the program on a usage error. */
#pragma once

#include "kernel/event_spec.h"

#include <argp.h>

/* `argv[0]` is the verb. Options and other words are taken in order. */
void arguments_parse(const struct argp *argp, int argc, char **argv, void *input);

/* Takes over the error. Does nothing for null. */
void arguments_check(Error *error);

uint64_t arguments_number(const char *option, const char *text, uint64_t least, uint64_t most);
double arguments_decimal(const char *option, const char *text, double most);

/* In nanoseconds, from a number with its unit: ns, us, ms, s, m or h. */
uint64_t arguments_duration(const char *option, const char *text);

/* In bytes, from a number of pages or a size such as 8M. */
size_t arguments_ring_size(const char *text);

/* Each appends the members of a comma-separated list. */
void arguments_ids(const char *option, const char *text, IdList *ids);
void arguments_cpus(const char *text, IdList *cpus);
void arguments_names(const char *text, StringList *names);

/* Appends the events of an -e, and gives the index of the first. A --filter needs that. */
size_t arguments_events(const char *text, EventSpecList *events);
void arguments_filter(const char *text, EventSpecList *events, size_t first);

/* The rest of the command line, from the word that argp has just handed over. */
char **arguments_take_command(struct argp_state *state);

/* For a verb with actions, which end with null: gives the index of the one that was named. From
 * `argv + 1` on is then a command line of its own, with any options that came before the action. */
size_t arguments_take_action(int argc, char **argv, const char *const *actions);
