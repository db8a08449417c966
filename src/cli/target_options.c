#include "cli/target_options.h"

#include "base/buffer.h"
#include "cli/arguments.h"
#include "cli/messages.h"
#include "kernel/cgroup.h"
#include "kernel/procfs.h"

enum { OPTION_CONTAINER = 0x1c0, MOST_DESCRIBED = 4 };

static const struct argp_option options[] = {
    {"pid", 'p', "PID,...", 0, "Running processes, with their descendants", 0},
    {"tid", 't', "TID,...", 0, "Running threads, alone", 0},
    {"cgroup", 'G', "NAME,...", 0, "Everything in these control groups", 0},
    {"container", OPTION_CONTAINER, "ID", 0,
     "A container, by its id or by the pid of anything in it", 0},
    {"all-cpus", 'a', nullptr, 0, "Everything on the machine", 0},
    {"cpu", 'C', "LIST", 0, "Only these CPUs; with no other target, everything on them", 0},
    {},
};

static void parse_pids(Target *target, const char *text)
{
    size_t first = target->pids.count;
    arguments_ids("-p", text, &target->pids);
    TaskStatus status;
    for (size_t i = first; i < target->pids.count; i++)
        if (procfs_status(target->pids.items[i], &status))
            target->pids.items[i] = status.pid; /* top shows thread ids. */
}

static void check_found(Error *error)
{
    if (error)
        _exit(say_error(error, EXIT_FAILURE));
}

static void parse_cgroups(Target *target, const char *text)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *name, *directory; (name = strsep(&rest, ","));) {
        check_found(cgroup_find(name, &directory));
        vector_push(&target->cgroups, directory);
    }
}

static void settle(Target *target)
{
    if (target_names_tasks(target) && (target->is_everything || target->cgroups.count))
        arguments_check(
            error_new("give processes and threads, or -a or cgroups, but not both kinds"));
    /* perf wants -a beside -G. */
    target->is_everything = !target->cgroups.count && !target_names_tasks(target) &&
                            (target->is_everything || target->cpus.count);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    Target *target = state->input;
    if (key == 'p')
        parse_pids(target, text);
    else if (key == 't')
        arguments_ids("-t", text, &target->tids);
    else if (key == 'G')
        parse_cgroups(target, text);
    else if (key == OPTION_CONTAINER)
        check_found(container_find(text, &target->cgroups, &target->pids));
    else if (key == 'a')
        target->is_everything = true;
    else if (key == 'C')
        arguments_cpus(text, &target->cpus);
    else if (key == ARGP_KEY_SUCCESS)
        settle(target);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp target_argp = {.options = options, .parser = parse_option};

static void describe_tasks(Buffer *text, const IdList *ids, const char *kind)
{
    for (size_t i = 0; i < MIN(ids->count, MOST_DESCRIBED); i++) {
        AUTO_FREE char *name = procfs_read("/proc/%u/comm", ids->items[i]);
        buffer_format(text, "%s%s (%s %u)", text->count ? ", " : "", name ? name : "?", kind,
                      ids->items[i]);
    }
    if (ids->count > MOST_DESCRIBED)
        buffer_format(text, " and %zu more", ids->count - MOST_DESCRIBED);
}

char *target_options_describe(const Target *target)
{
    if (target->may_have_ended)
        return string_copy("your own processes");
    Buffer text = {};
    describe_tasks(&text, &target->pids, "pid");
    describe_tasks(&text, &target->tids, "tid");
    vector_each(directory, &target->cgroups)
        buffer_format(&text, "%scgroup %s", text.count ? ", " : "", basename(*directory));
    if (target->is_everything)
        buffer_append_string(&text,
                             target->cpus.count ? "everything on some CPUs" : "the whole machine");
    return buffer_string(&text);
}
