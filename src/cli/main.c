#include "base/output_file.h"
#include "base/spelling.h"
#include "cli/manual.h"
#include "cli/messages.h"
#include "cli/verbs.h"

#include <fcntl.h>
#include <locale.h>
#include <malloc.h>

static void print_help(FILE *out)
{
    fputs("sear tells you why a program is slow.\n\n"
          "  sear why -- ./app                  say what holds a program up\n"
          "  sear flame -o app.svg -- ./app     profile a program, and draw it\n"
          "  sear record -p PID -- sleep 10     profile a running one for ten seconds\n"
          "  sear report                        read the last recording\n\n"
          "Usage: sear COMMAND [OPTION...]\n\n",
          out);
    for (const Verb *verb = verbs; verb->name; verb++)
        fprintf(out, "  %-9s %s\n", verb->name, verb->job);
    fputs("\nsear COMMAND --help lists a command's options.\n", out);
}

static int run_verb(int argc, char **argv)
{
    if (verb_named(argv[0]))
        return verb_named(argv[0])->run(argc, argv);
    if (verb_substitute(argv[0]))
        return say_error(error_advise(error_new("there is no '%s', as there is in perf", argv[0]),
                                      "%s", verb_substitute(argv[0])),
                         EXIT_USAGE);
    Spelling spelling = {.word = argv[0]};
    for (const Verb *verb = verbs; verb->name; verb++)
        spelling_consider(&spelling, verb->name);
    AUTO_FREE char *suggestion = spelling_finish(&spelling);
    return say_error(error_advise(error_new("unknown command '%s'", argv[0]), "%s",
                                  suggestion ? suggestion : "sear --help lists them."),
                     EXIT_USAGE);
}

/* Were one of them closed, a recording could take its number and have messages written into it. */
static void fill_standard_descriptors()
{
    int descriptor;
    while ((descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 &&
           descriptor <= STDERR_FILENO) {
    }
    close_at_scope_exit(&descriptor);
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (string_equals(argv[1], "help") && argc > 2)
        return run_verb(2, (char *[]){argv[2], "--help", nullptr});
    if (string_equals(argv[1], "--help") || string_equals(argv[1], "-h") ||
        string_equals(argv[1], "help"))
        print_help(stdout);
    else if (string_equals(argv[1], "--version") || string_equals(argv[1], "version"))
        puts("sear " SEAR_RELEASE);
    else if (string_equals(argv[1], "--" MANUAL_OPTION))
        manual_print_overview();
    else if (string_equals(argv[1], "--" LIST_OPTION))
        for (const Verb *verb = verbs; verb->name; verb++)
            printf("%s\t%s\n", verb->name, verb->job);
    else
        return run_verb(argc - 1, argv + 1);
    return 0;
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    /* Left to adapt, malloc would keep for ever what one burst of stack copies needed. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    setlocale(LC_CTYPE, "C.UTF-8");
    int status = run(argc, argv);
    return status ? status : say_error(output_file_flush_standard(), EXIT_FAILURE);
}
