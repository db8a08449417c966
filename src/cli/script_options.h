/* The command line of `sear bpf`, and the script that it names. */
#pragma once

#include "base/vector.h"
#include "lang/script.h"
#include "object/debug_file.h"

typedef struct BpfOptions {
    const char *text, *output, *command_line;
    uint32_t pid;
    bool lists, is_verbose, dumps, is_json, is_quiet, hides_warnings;
    VECTOR(char *) words; /* the script unless -e gave it, then its parameters, then null */
    StringList command;   /* ends with null */
    DebugSearch search;
    Settings settings;
} BpfOptions;

/* Ends the program on a usage error. */
void bpf_options_parse(BpfOptions *options, int argc, char **argv);
void bpf_options_deinit(BpfOptions *options);

/* The text is a new string. */
[[nodiscard]] Error *bpf_options_read_script(const BpfOptions *options, const char **name,
                                             char **text);
