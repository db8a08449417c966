/* -l: the probes that match a pattern, or the fields of a struct. */
#pragma once

#include "lang/script.h"
#include "probing/host.h"

[[nodiscard]] Error *probe_list_print(Host *host, const char *pattern, bool shows_arguments,
                                      FILE *out);

/* The points that a script would attach to. */
void probe_list_print_script(const Script *script, FILE *out);
