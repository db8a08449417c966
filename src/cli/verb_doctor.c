#include "base/text.h"
#include "checkup/machine.h"
#include "checkup/program.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "cli/search_options.h"
#include "cli/verbs.h"
#include "view/json.h"
#include "view/paragraph.h"

static const char *const health_words[] = {[HEALTH_GOOD] = "ok",
                                           [HEALTH_NOTE] = "note",
                                           [HEALTH_LIMITED] = "limited",
                                           [HEALTH_BROKEN] = "no"};

typedef struct Visit {
    VECTOR(char *) programs;
    DebugSearch search;
    bool prints_json;
} Visit;

enum { OPTION_JSON = 0x100, OPTION_SYMBOLS };

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Visit *visit = state->input;
    if (key == OPTION_JSON)
        visit->prints_json = true;
    else if (key == OPTION_SYMBOLS)
        search_options_add_directory(&visit->search, text);
    else if (key == ARGP_KEY_ARG)
        vector_push(&visit->programs, text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* A fix is never wrapped, so that it can be copied. */
static void print_text(const Findings *findings)
{
    vector_each(finding, findings) {
        AUTO_FREE char *lead =
            string_format("%-8s %-18s ", health_words[finding->health], finding->topic);
        paragraph_print(stdout, lead, finding->text);
        if (finding->fix)
            printf("%*sfix: %s\n", (int)strlen(lead), "", finding->fix);
    }
}

static void print_json(const Findings *findings)
{
    json_t *checks = json_array();
    vector_each(finding, findings) {
        AUTO_FREE char *text = text_printable(finding->text);
        json_array_append_new(checks, json_pack("{ss ss ss ss?}", "topic", finding->topic, "status",
                                                health_words[finding->health], "text", text, "fix",
                                                finding->fix));
    }
    json_print(stdout, json_pack("{so}", "checks", checks));
}

int verb_doctor(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"json", OPTION_JSON, nullptr, 0, "Print JSON", 0},
        {"symbols", OPTION_SYMBOLS, "DIR", 0, "Look for debug files here too", 0},
        {}};
    static const struct argp argp = {
        options, parse_option, "[PROGRAM...]",
        .doc = "Say what works on this machine, or whether a program will give whole stacks, names "
               "and "
               "lines; and the narrowest fix for the rest. Nothing is changed."};
    Visit visit = {};
    arguments_parse(&argp, argc, argv, &visit);
    AUTO(findings_deinit) Findings findings = {};
    int status = 0;
    if (!visit.programs.count)
        checkup_machine(&findings);
    vector_each(program, &visit.programs)
        status |= say_error(checkup_program(*program, &visit.search, &findings), EXIT_FAILURE);
    (visit.prints_json ? print_json : print_text)(&findings);
    vector_free(&visit.programs);
    string_list_deinit(&visit.search.directories);
    return status;
}
