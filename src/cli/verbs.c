#include "cli/verbs.h"

#include "base/memory.h"

const Verb verbs[] = {
    {"why", "Run a program once, and say what holds it up", verb_why,
     "sear why -- ./app\nsear why -p 812\n"},
    {"flame", "Draw a flame graph, of a command or of a recording", verb_flame,
     "sear flame -o app.html -- ./app\nsear flame perf.data -o perf.svg\n"},
    {"record", "Sample a command or a running process into a file", verb_record,
     "sear record -- ./app\nsear record --off-cpu -p 812 --duration 10s\nsear record -a -F 49 "
     "--every 10s --keep 360\n"},
    {"stat", "Count events, and say what the counts mean", verb_stat,
     "sear stat -r 5 ./app\nsear stat -M TopDownL1 ./app\n"},
    {"report", "Show a recording as a table, with callers and callees", verb_report,
     "sear report\nsear report --stdio --no-children --sort dso\n"},
    {"top", "Show that table live", verb_top, "sear top\nsear top -p 812 --off-cpu\n"},
    {"annotate", "Show a function's source and instructions, with their shares", verb_annotate,
     "sear annotate parse_row\nsear annotate --stdio --source-only\n"},
    {"script", "Print each sample, as perf script does", verb_script,
     "sear script -F comm,pid,time,ip,sym,dso\n"},
    {"fold", "Print folded stacks", verb_fold, "sear fold perf.data > out.folded\n"},
    {"info", "Say what a recording holds, and how far to trust it", verb_info,
     "sear info profile.sear\n"},
    {"diff", "Say what changed between recordings, and what is only noise", verb_diff,
     "sear diff before.sear after.sear -o diff.svg\nsear diff --run ./old ./new\n"},
    {"export", "Write a profile in another tool's format", verb_export,
     "sear export -o profile.pb.gz\n"},
    {"merge", "Join profiles from many runs or hosts", verb_merge,
     "sear merge -o fleet.sear host1.sear host2.sear\n"},
    {"trace", "Print system calls, or sum them up", verb_trace,
     "sear trace -e %file --failure ./app\nsear trace -s -p 812\n"},
    {"mem", "Record and show where loads and stores wait", verb_mem,
     "sear mem record ./app\nsear mem report\n"},
    {"c2c", "Record and show the cache lines that threads fight over", verb_mem,
     "sear c2c record ./app\nsear c2c report\n"},
    {"causal", "Find which code is worth speeding up", verb_causal,
     "sear causal run --progress handle_request --- ./server\nsear causal report -o causal.html\n"},
    {"bpf", "Run a bpftrace one-liner or script, with whole user stacks", verb_bpf,
     "sear bpf -e 'uprobe:libc:malloc { @[ustack] = sum(arg0); }' -c ./app\nsear bpf blocklat\n"},
    {"list", "List the events that this machine can count", verb_list, "sear list hw\n"},
    {"doctor", "Say what works here or for a program, and how to fix the rest", verb_doctor,
     "sear doctor\nsear doctor ./app\n"},
    {},
};

const Verb *verb_named(const char *name)
{
    for (const Verb *verb = verbs; verb->name; verb++)
        if (string_equals(name, verb->name))
            return verb;
    return nullptr;
}

const char *verb_substitute(const char *name)
{
    static const char *const substitutes[][2] = {
        {"archive", "A recording holds its own names, so just copy it; for annotate, record with "
                    "--keep-code."},
        {"bench", "sear stat -r 5 COMMAND  times a benchmark of your own."},
        {"buildid-cache", "Names are stored as they are recorded. Give --symbols DIR or "
                          "--debuginfod for debug files."},
        {"buildid-list", "sear info --json  has each module's build ID."},
        {"config", "There is nothing to configure; sear doctor  shows the machine's settings."},
        {"daemon", "sear record --every 10s --keep N  records continuously."},
        {"data", "sear export  converts a recording."},
        {"evlist", "sear info  lists a recording's events."},
        {"ftrace",
         "sear bpf -e 'fentry:FUNCTION { @[kstack] = count(); }'  traces a kernel function."},
        {"inject", "Nothing needs injecting: jitdumps and build IDs are read as they are."},
        {"kallsyms", "sear bpf -l 'kprobe:PATTERN'  lists the kernel's functions."},
        {"kmem", "sear record -e kmem:kmalloc  samples the kernel's allocations."},
        {"kvm", "Run sear inside the guest; on the host,  sear stat -e 'kvm:*'  counts exits."},
        {"kwork", "sear record -a  shows the time in interrupts and work queues."},
        {"lock", "sear record --off-cpu,  then  sear report --view waker,  shows who waits for "
                 "whose lock."},
        {"probe", "sear bpf -e 'uprobe:PROGRAM:FUNCTION { @[ustack] = count(); }'  needs no probe "
                  "to be defined."},
        {"sched",
         "sear record --off-cpu,  then  sear report --waits,  shows scheduling delays and wakers."},
        {"test", "sear doctor  says what works on this machine."},
        {"timechart", "sear flame --off-cpu -o app.html  has a timeline for each thread."},
    };
    array_each(substitute, substitutes)
        if (string_equals(name, (*substitute)[0]))
            return (*substitute)[1];
    return nullptr;
}
