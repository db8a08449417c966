#include "base/clock.h"
#include "cli/messages.h"
#include "cli/script_options.h"
#include "cli/supervisor.h"
#include "cli/verbs.h"
#include "kernel/bpf_object.h"
#include "kernel/procfs.h"
#include "probing/map_profile.h"
#include "probing/probe_list.h"
#include "probing/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>

/* A probe wakes sear only when it finds the ring empty, so a short rest makes that rare. */
enum { REST_NS = 1000000, LONGEST_WAIT_MS = 500, PATIENCE_MS = 200 };

typedef struct Run {
    BpfOptions options;
    Host host;
    Script script;
    Supervisor supervisor;
    OutputFile file;
    Session session;
    sigset_t asks_for_maps;
    size_t losses_told;
} Run;

static Error *compile(Run *run)
{
    const BpfOptions *options = &run->options;
    const char *name;
    AUTO_FREE char *text = nullptr;
    TRY(bpf_options_read_script(options, &name, &text));
    ScriptOptions script = {options->words.items + !options->text, options->command.count,
                            options->settings};
    return script_compile(&run->script, name, text, &run->host.world, &script);
}

static void say_warnings(const Run *run, StringList *lines)
{
    if (run->options.hides_warnings)
        string_list_deinit(lines);
    say_all("warning: ", lines);
}

static Error *open_output(Run *run, SessionOptions *session)
{
    const char *path = run->options.output;
    if (!path)
        return nullptr;
    bool is_profile = string_ends_with(path, ".sear"), has_stacks = false;
    vector_each(map, &run->script.maps)
        has_stacks |= map_is_profile(*map);
    if (is_profile && !has_stacks)
        return error_advise(
            error_new("%s would be empty: no map of numbers is keyed by a stack", path),
            "One such is  @[ustack] = count().");
    TRY(output_file_open(&run->file, path, 0600));
    if (is_profile)
        session->profile = &run->file;
    else
        session->out = run->file.stream;
    return nullptr;
}

/* So that the probes see the same of it every time: nothing before the end of its wait. */
static void await_sleep(pid_t child)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_MS * NS_PER_MS;
    while (child && procfs_state((uint32_t)child) == 'R' && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        usleep(50);
}

static Error *start(Run *run)
{
    const BpfOptions *options = &run->options;
    if (!bpf_is_permitted())
        return error_advise(error_new("no permission to load BPF programs"),
                            "Run sear with sudo, or give it CAP_BPF and CAP_PERFMON.");
    SessionOptions session = {stdout,
                              stderr,
                              .is_json = options->is_json,
                              .is_quiet = options->is_quiet,
                              .pid = options->pid,
                              .search = &options->search};
    TRY(open_output(run, &session));
    supervisor_init(&run->supervisor);
    sigemptyset(&run->asks_for_maps);
    sigaddset(&run->asks_for_maps, SIGUSR1);
    sigprocmask(SIG_BLOCK, &run->asks_for_maps, nullptr);
    TRY(supervisor_prepare(&run->supervisor, options->command.items,
                           options->is_json && session.out == stdout ? STREAMS_OUTPUT_TO_STDERR
                                                                     : STREAMS_AS_THEY_ARE));
    session.child = (uint32_t)run->supervisor.child.pid;
    await_sleep(run->supervisor.child.pid);
    TRY(session_start(&run->session, &run->script, &session));
    say_warnings(run, &run->script.warnings);
    return run->file.stream && !session.profile ? output_file_publish(&run->file, false) : nullptr;
}

/* A long run must not hide its losses until the end. */
static void tell_of_first_loss(Run *run)
{
    StringList lines = {};
    session_losses(&run->session, &lines);
    if (lines.count > run->losses_told) {
        run->losses_told = lines.count;
        if (!run->options.hides_warnings)
            say_all("warning: so far, ", &lines);
    }
    string_list_deinit(&lines);
}

static void watch(Run *run)
{
    uint32_t pid = run->options.pid;
    Target target = {.pids = {&pid, pid != 0, 1}};
    AUTO_CLOSE int signals = signalfd(-1, &run->supervisor.awaited, SFD_CLOEXEC);
    AUTO_CLOSE int requests = signalfd(-1, &run->asks_for_maps, SFD_CLOEXEC | SFD_NONBLOCK);
    AUTO_CLOSE int process = pid ? pidfd_open((pid_t)pid, 0) : -1;
    struct pollfd watched[] = {{session_doorbell(&run->session), POLLIN, 0},
                               {signals, POLLIN, 0},
                               {process, POLLIN, 0},
                               {requests, POLLIN, 0}};
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_SECOND;
    while (session_serve(&run->session)) {
        if (watched[0].revents)
            ppoll(watched + 1, LENGTH(watched) - 1, &(struct timespec){0, REST_NS}, nullptr);
        poll(watched, LENGTH(watched), run->session.arrived.count ? 0 : LONGEST_WAIT_MS);
        if (watched[3].revents &&
            read(requests, &(struct signalfd_siginfo){}, sizeof(struct signalfd_siginfo)) > 0)
            session_print_maps(&run->session);
        if (watched[1].revents && supervisor_await(&run->supervisor, 0))
            break;
        if ((watched[1].revents || watched[2].revents || !watched[0].revents) &&
            supervisor_is_over(&run->supervisor, &target))
            break;
        if (clock_ns(CLOCK_MONOTONIC) >= due_ns) {
            tell_of_first_loss(run);
            due_ns = clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_SECOND;
        }
    }
}

static int run_script(Run *run)
{
    Supervisor *supervisor = &run->supervisor;
    Session *session = &run->session;
    bool has_command = run->options.command.count;
    Error *error = start(run);
    bool goes_on = !error && session_serve(session);
    if (goes_on && has_command)
        error = child_release(&supervisor->child);
    if (error)
        return say_error(error, supervisor_failure_status(supervisor, has_command));
    if (goes_on)
        watch(run);
    child_cancel(&supervisor->child);
    bool is_cut_short = session->loader.globals->has_exited || session->write_failure;
    error = session_finish(session);
    if (!error && session->options.profile && !(error = output_file_publish(&run->file, true)) &&
        !run->options.is_quiet)
        say("wrote %s; next:  sear flame -i %s -o flame.svg", run->file.path, run->file.path);
    StringList losses = {};
    session_losses(session, &losses);
    say_warnings(run, &losses);
    attachments_deinit(&session->attachments); /* The command may take long to end. */
    int status =
        has_command ? supervisor_finish(supervisor, is_cut_short, run->options.is_quiet) : 0;
    uint64_t code = session->loader.globals->exit_code;
    return error  ? say_printing_error(error, has_command ? EXIT_OWN_FAILURE : EXIT_FAILURE)
           : code ? (uint8_t)code
                  : status;
}

static int run_as_asked(Run *run)
{
    const BpfOptions *options = &run->options;
    int failure = options->command.count ? EXIT_OWN_FAILURE : EXIT_FAILURE;
    if (options->pid && !procfs_is_running(options->pid))
        return say_error(error_new("no process has the id %u", options->pid), failure);
    if (options->lists && !options->text) {
        const char *pattern = options->words.items[0];
        return say_error(
            probe_list_print(&run->host, pattern ? pattern : "*", options->is_verbose, stdout),
            failure);
    }
    if (say_error(compile(run), failure))
        return failure;
    if (!options->lists && !options->dumps)
        return run_script(run);
    say_warnings(run, &run->script.warnings);
    if (options->dumps)
        script_dump(&run->script, stdout);
    else
        probe_list_print_script(&run->script, stdout);
    return 0;
}

int verb_bpf(int argc, char **argv)
{
    Run run = {};
    BpfOptions *options = &run.options;
    bpf_options_parse(options, argc, argv);
    run.host = (Host){.pid = options->pid,
                      .command = options->command.count ? options->command.items[0] : nullptr,
                      .search = &options->search,
                      .is_listing = options->lists};
    host_init(&run.host);
    int status = run_as_asked(&run);
    session_deinit(&run.session);
    child_cancel(&run.supervisor.child);
    output_file_close(&run.file);
    script_deinit(&run.script);
    host_deinit(&run.host);
    bpf_options_deinit(options);
    return status;
}
