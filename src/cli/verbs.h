/* Each verb takes the command line from its own name on, and gives the exit status. */
#pragma once

typedef struct Verb {
    const char *name, *job;
    int (*run)(int argc, char **argv);
    const char *examples; /* each ends with a newline */
} Verb;

/* It ends with a null name. */
extern const Verb verbs[];
const Verb *verb_named(const char *name);

/* What to use in place of a verb that only perf has; or null. */
const char *verb_substitute(const char *name);

int verb_why(int argc, char **argv);
int verb_record(int argc, char **argv);
int verb_flame(int argc, char **argv);
int verb_report(int argc, char **argv);
int verb_script(int argc, char **argv);
int verb_fold(int argc, char **argv);
int verb_export(int argc, char **argv);
int verb_diff(int argc, char **argv);
int verb_merge(int argc, char **argv);
int verb_info(int argc, char **argv);
int verb_stat(int argc, char **argv);
int verb_list(int argc, char **argv);
int verb_doctor(int argc, char **argv);
int verb_bpf(int argc, char **argv);
int verb_top(int argc, char **argv);
int verb_annotate(int argc, char **argv);
int verb_mem(int argc, char **argv);
int verb_trace(int argc, char **argv);
int verb_causal(int argc, char **argv);
