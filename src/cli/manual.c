#include "cli/manual.h"

#include "base/buffer.h"
#include "cli/verbs.h"

#include <ctype.h>

typedef VECTOR(const struct argp_option *) Options;

static void gather(const struct argp *argp, Options *options)
{
    for (const struct argp_option *option = argp->options;
         option && (option->name || option->key || option->doc); option++) {
        bool is_shadowed = false;
        vector_each(earlier, options)
            is_shadowed |=
                option->name && (*earlier)->name && string_equals(option->name, (*earlier)->name);
        if ((option->name || option->key) && option->doc && !(option->flags & OPTION_HIDDEN) &&
            !is_shadowed)
            vector_push(options, option);
    }
    for (const struct argp_child *child = argp->children; child && child->argp; child++)
        gather(child->argp, options);
}

static bool has_letter(const struct argp_option *option)
{
    return option->key > 0 && option->key < 0x7f && isalnum(option->key);
}

static const Verb *verb_of(const char *title)
{
    const char *rest = title + strlen("sear ");
    AUTO_FREE char *name = allocated(strndup(rest, strcspn(rest, " ")));
    return verb_named(name);
}

void manual_print_examples(const char *title)
{
    const Verb *verb = verb_of(title);
    printf("%s.\n\n", verb->job);
    for (const char *line = verb->examples; *line; line += strcspn(line, "\n") + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    putchar('\n');
}

void manual_list_options(const struct argp *argp)
{
    AUTO_VECTOR Options options = {};
    gather(argp, &options);
    vector_each(option, &options) {
        if ((*option)->name)
            printf("--%s\t%s\n", (*option)->name, (*option)->doc);
        if (has_letter(*option))
            printf("-%c\t%s\n", (*option)->key, (*option)->doc);
    }
}

static void print_roff(const char *text, size_t length)
{
    fputs("\\&", stdout);
    for (size_t i = 0; i < length && text[i]; i++) {
        if (text[i] == '\v' || (text[i] == '\n' && text[i + 1]))
            fputs(text[i] == '\v' ? "\n.PP\n\\&" : "\n\\&", stdout);
        else if (text[i] == '-' || text[i] == '\\' || text[i] == '\'')
            fputs(text[i] == '-' ? "\\-" : text[i] == '\\' ? "\\e" : "\\(aq", stdout);
        else if (text[i] != '\n')
            putchar(text[i]);
    }
    putchar('\n');
}

static void print_heading(const char *title, const char *job)
{
    AUTO_FREE char *name = string_copy(title);
    for (char *at = name; (at = strchr(at, ' '));)
        *at = '-';
    printf(".TH %s 1 \"\" \"sear " SEAR_RELEASE "\"\n.nh\n.ad l\n.SH NAME\n%s \\- ", name, name);
    print_roff(job, SIZE_MAX);
}

static void print_option(const struct argp_option *option)
{
    AUTO_VECTOR Buffer text = {};
    if (has_letter(option))
        buffer_format(&text, "-%c%s", option->key, option->name ? ", " : "");
    if (option->name)
        BUFFER_PUT(&text, "--", option->name);
    if (option->arg)
        buffer_format(&text, option->flags & OPTION_ARG_OPTIONAL ? "[=%s]" : " %s", option->arg);
    fputs(".TP\n.B ", stdout);
    print_roff(buffer_string(&text), SIZE_MAX);
    print_roff(option->doc, SIZE_MAX);
}

void manual_print_page(const char *title, const struct argp *argp)
{
    const Verb *verb = verb_of(title);
    print_heading(title, verb->job);
    puts(".SH SYNOPSIS");
    const char *forms = argp->args_doc ? argp->args_doc
                        : argp->children && argp->children->argp->args_doc
                            ? argp->children->argp->args_doc
                            : "";
    for (const char *form = forms; form;
         form = strchr(form, '\n') ? strchr(form, '\n') + 1 : nullptr) {
        printf(".br\n\\fB%s\\fR [OPTION...] ", title);
        print_roff(form, strcspn(form, "\n"));
    }
    puts(".SH EXAMPLES\n.nf");
    print_roff(verb->examples, SIZE_MAX);
    puts(".fi\n.SH DESCRIPTION");
    print_roff(argp->doc ? argp->doc : verb->job, SIZE_MAX);
    puts(".SH OPTIONS");
    AUTO_VECTOR Options options = {};
    gather(argp, &options);
    vector_each(option, &options)
        print_option(*option);
    puts(".SH SEE ALSO\n.BR sear (1)");
}

void manual_print_overview()
{
    print_heading("sear", "say why a program is slow");
    puts(".SH SYNOPSIS\n\\fBsear\\fR COMMAND [OPTION...]\n.SH COMMANDS");
    for (const Verb *verb = verbs; verb->name; verb++) {
        printf(".TP\n.B %s\n", verb->name);
        print_roff(verb->job, SIZE_MAX);
        puts(".IP\n.nf");
        print_roff(verb->examples, SIZE_MAX);
        puts(".fi");
    }
    puts(".SH EXIT STATUS\nThat of the command that was run, or 125 if sear itself then fails. "
         "Otherwise 1 for a\n"
         "failure, 2 for a wrong command line, and 3 for a tripped gate.\n"
         ".SH SEE ALSO\nEach command has a page, such as\n.BR sear\\-record (1)\nand\n.BR "
         "sear\\-mem\\-report (1).\n"
         "The manual is in share/doc/sear.");
}
