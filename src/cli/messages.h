/* Everything that sear says on standard error, and its exit statuses. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum {
    EXIT_USAGE = 2,
    EXIT_GATE = 3,          /* --fail-above was tripped */
    EXIT_OWN_FAILURE = 125, /* where the status would otherwise be a child's */
};

/* One line, made printable. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Says each line, and empties the list. */
void say_all(const char *prefix, StringList *lines);

/* Takes over the error. Gives `status` if there is one, and 0 for null. */
int say_error(Error *error, int status);

/* The same for printing a result: a reader that has gone, as after `| head`, is not worth a word,
 * and gives the status of a program that SIGPIPE ended. */
int say_printing_error(Error *error, int status);

/* For a verb with more to do after printing: a closed pipe then comes back as a failed write. */
void survive_closed_pipes();

/* A new string that a shell reads back as `word`. */
char *shell_quoted(const char *word);

/* The same for the first `most` words of a command, which ends with null. */
char *shell_command(char *const *words, size_t most);
