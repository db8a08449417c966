#include "cli/search_options.h"

#include "cli/arguments.h"

#include <errno.h>
#include <fcntl.h>

enum { OPTION_SYMFS = 0x180, OPTION_DEBUGINFOD };

static const struct argp_option options[] = {
    {"symfs", OPTION_SYMFS, "DIR", 0,
     "Look for binaries and debug files in this copy of a file system", 0},
    {"debuginfod", OPTION_DEBUGINFOD, "URLS", OPTION_ARG_OPTIONAL,
     "Download missing debug files, from these servers or those in DEBUGINFOD_URLS", 0},
    {},
};

void search_options_add_directory(DebugSearch *search, const char *path)
{
    AUTO_CLOSE int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        arguments_check(error_system(errno, "cannot look for debug files in %s", path));
    vector_push(&search->directories, string_copy(path));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    DebugSearch *search = state->input;
    if (key == OPTION_SYMFS) {
        search_options_add_directory(search, text);
    } else if (key == OPTION_DEBUGINFOD) {
        search->uses_debuginfod = true;
        search->debuginfod_urls = text;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp search_argp = {.options = options, .parser = parse_option};
