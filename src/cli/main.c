#include "base/spelling.h"
#include "cli/messages.h"
#include "cli/verbs.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>

typedef struct Verb {
    const char *name, *job;
    int (*run)(int argc, char **argv);
} Verb;

static const Verb verbs[] = {
    {"flame", "Draw a flame graph, of a command or of a recording", verb_flame},
    {"record", "Sample a command or a running process into a file", verb_record},
    {"stat", "Count events, and say what the counts mean", verb_stat},
    {"report", "Show a recording as a table, with callers and callees", verb_report},
    {"top", "The same, live", verb_top},
    {"annotate", "Show a function's source and instructions, with their shares", verb_annotate},
    {"script", "Print each sample, as perf script does", verb_script},
    {"fold", "Print folded stacks", verb_fold},
    {"info", "Say what a recording holds, and how far to trust it", verb_info},
    {"diff", "Say what changed between recordings, and what is only noise", verb_diff},
    {"export", "Write a profile in another tool's format", verb_export},
    {"merge", "Join profiles from many runs or hosts", verb_merge},
    {"trace", "Print system calls, or sum them up", verb_trace},
    {"mem", "Record and show where loads and stores wait", verb_mem},
    {"c2c", "Record and show the cache lines that threads fight over", verb_mem},
    {"causal", "Find which code is worth speeding up", verb_causal},
    {"bpf", "Run a bpftrace one-liner or script, with whole user stacks", verb_bpf},
    {"list", "List the events that this machine can count", verb_list},
    {"doctor", "Say what works here or for a program, and how to fix the rest", verb_doctor},
};

static void print_help(FILE *out)
{
    fputs("sear tells you why a program is slow.\n\n"
          "  sear flame -o app.svg -- ./app     profile a program, and draw it\n"
          "  sear record -p PID -- sleep 10     profile a running one for ten seconds\n"
          "  sear report                        read the last recording\n\n"
          "Usage: sear COMMAND [OPTION...]\n\n",
          out);
    array_each(verb, verbs)
        fprintf(out, "  %-9s %s\n", verb->name, verb->job);
    fputs("\nsear COMMAND --help lists a command's options.\n", out);
}

static int run_verb(int argc, char **argv)
{
    array_each(verb, verbs)
        if (string_equals(argv[0], verb->name))
            return verb->run(argc, argv);
    Spelling spelling = {.word = argv[0]};
    array_each(verb, verbs)
        spelling_consider(&spelling, verb->name);
    AUTO_FREE char *suggestion = spelling_finish(&spelling);
    return say_error(error_advise(error_new("unknown command '%s'", argv[0]), "%s",
                                  suggestion ? suggestion : "sear --help lists them."),
                     EXIT_USAGE);
}

/* Were one of them closed, a recording could take its number and have messages written into it. */
static void fill_standard_descriptors(void)
{
    int descriptor;
    while ((descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 &&
           descriptor <= STDERR_FILENO) {
    }
    close_at_scope_exit(&descriptor);
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    /* Left to adapt, malloc would keep for ever what one burst of stack copies needed. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (string_equals(argv[1], "help") && argc > 2)
        return run_verb(2, (char *[]){argv[2], "--help", NULL});
    if (string_equals(argv[1], "--help") || string_equals(argv[1], "-h") ||
        string_equals(argv[1], "help"))
        print_help(stdout);
    else if (string_equals(argv[1], "--version") || string_equals(argv[1], "version"))
        puts("sear " SEAR_RELEASE);
    else
        return run_verb(argc - 1, argv + 1);
    return 0;
}
