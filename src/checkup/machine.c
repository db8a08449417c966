#include "checkup/machine.h"

#include "base/text.h"
#include "capture/copier.h"
#include "counters/available.h"
#include "counters/topdown.h"
#include "kernel/bpf_object.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"
#include "kernel/tracefs.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { ENOUGH_LOCKED_PER_CPU = 2 << 20, USUAL_RATE_HZ = 999 };

static bool is_under_seccomp()
{
    return prctl(PR_GET_SECCOMP) > 0;
}

static int try_scope(PerfScope scope)
{
    struct perf_event_attr idle = perf_event_idle();
    idle.exclude_kernel = scope != PERF_SCOPE_KERNEL;
    AUTO_CLOSE int descriptor = scope == PERF_SCOPE_MACHINE
                                    ? perf_event_open(&idle, -1, sched_getcpu(), -1, 0)
                                    : perf_event_open(&idle, 0, -1, -1, 0);
    return descriptor < 0 ? errno : 0;
}

static Finding check_scope(PerfScope scope, const char *gain, const char *loss)
{
    long paranoid = procfs_setting("perf_event_paranoid", 2);
    int number = try_scope(scope);
    Health health = scope == PERF_SCOPE_USER ? HEALTH_BROKEN : HEALTH_LIMITED;
    if (!number)
        return FINDING(HEALTH_GOOD, "%s (kernel.perf_event_paranoid is %ld)", gain, paranoid);
    if (number == EACCES && paranoid > (long)scope) {
        AUTO_FREE char *fix =
            string_format("sudo sysctl kernel.perf_event_paranoid=%d", (int)scope);
        return finding_with_fix(
            FINDING(health, "%s: kernel.perf_event_paranoid is %ld", loss, paranoid), fix);
    }
    if (is_under_seccomp())
        return finding_with_fix(
            FINDING(health, "%s: a seccomp filter refuses perf events, as in many containers",
                    loss),
            "docker run --cap-add PERFMON ...");
    return FINDING(health, "%s: %s", loss,
                   number == ENOSYS                ? "this kernel or sandbox has no perf events"
                   : perf_event_is_refusal(number) ? "a security module refuses perf events"
                                                   : strerror(number));
}

static Finding check_own_programs()
{
    return check_scope(PERF_SCOPE_USER, "can be sampled and counted",
                       "cannot be sampled, and stat gives only what getrusage knows");
}

static Finding check_kernel_time()
{
    return check_scope(PERF_SCOPE_KERNEL, "can be sampled and counted", "is left out");
}

static Finding check_whole_machine()
{
    return check_scope(PERF_SCOPE_MACHINE, "-a, -C and -G work", "-a, -C and -G are refused");
}

static Finding check_capabilities()
{
    if (bpf_is_permitted())
        return FINDING(HEALTH_GOOD, "sear may use BPF, and watch any process");
    AUTO_FREE char *fix =
        string_format("sudo setpriv --reuid=%u --regid=%u --init-groups --inh-caps=+bpf,+perfmon "
                      "--ambient-caps=+bpf,+perfmon sear ...",
                      getuid(), getgid());
    return finding_with_fix(FINDING(HEALTH_LIMITED,
                                    "without CAP_BPF and CAP_PERFMON, only 64 KB of a "
                                    "stack is copied, and wakers are not seen"),
                            fix);
}

static Finding check_seccomp()
{
    return is_under_seccomp() ? FINDING(HEALTH_NOTE, "a filter is in force, as in a container")
                              : FINDING(HEALTH_GOOD, "no filter is in force");
}

static Finding check_btf()
{
    return access("/sys/kernel/btf/vmlinux", F_OK) == 0
               ? FINDING(HEALTH_GOOD, "the kernel describes its types, as BPF needs")
               : finding_with_fix(FINDING(HEALTH_LIMITED,
                                          "/sys/kernel/btf/vmlinux is missing, so BPF is not used"),
                                  "boot a kernel built with CONFIG_DEBUG_INFO_BTF, as Debian's is");
}

static Finding check_bpf()
{
    if (!bpf_is_permitted())
        return (Finding){};
    Copier *copier = nullptr;
    IdList one_cpu = {(uint32_t[]){}, 1, 1};
    Error *error = copier_create(&(CopierOptions){&one_cpu, 1, false}, &copier);
    Finding finding =
        error ? FINDING(HEALTH_LIMITED, "sear's program does not load: %s", error->message)
              : FINDING(HEALTH_GOOD, "sear's program loads, so stacks of up to 1.5 MB are whole");
    error_destroy(error);
    copier_destroy(copier);
    return finding;
}

static Finding check_kernel_names()
{
    AUTO_FCLOSE FILE *list = fopen("/proc/kallsyms", "re");
    /* Addresses are all hidden or none is, but per-CPU symbols, which come first, can be 0. */
    unsigned long long address = 0;
    for (char type = 0; list && type != 'T' && type != 't' &&
                        fscanf(list, "%llx %c %*[^\n]", &address, &type) == 2;) {
    }
    long restriction = procfs_setting("kptr_restrict", 0);
    if (address)
        return FINDING(HEALTH_GOOD, "kernel frames get names (kernel.kptr_restrict is %ld)",
                       restriction);
    Finding finding = FINDING(
        HEALTH_LIMITED, "kernel addresses are hidden (kernel.kptr_restrict is %ld)", restriction);
    return finding_with_fix(finding, !restriction     ? "sudo sysctl kernel.perf_event_paranoid=1"
                                     : geteuid() == 0 ? "sudo sysctl kernel.kptr_restrict=1"
                                                      : "sudo sysctl kernel.kptr_restrict=0");
}

static Finding check_counters()
{
    if (available_counters())
        return FINDING(HEALTH_GOOD, "cycles can be counted");
    if (try_scope(PERF_SCOPE_USER))
        return (Finding){};
    if (!cpu_model_read().is_virtual)
        return FINDING(HEALTH_LIMITED, "the kernel offers no PMU, so sear samples by the clock");
    return finding_with_fix(
        FINDING(HEALTH_LIMITED, "this virtual machine hides the PMU, so sear samples by the clock"),
        "pass the PMU through (QEMU: -cpu host), or choose a cloud instance that has one");
}

static Finding check_topdown()
{
    if (!available_counters())
        return (Finding){};
    CpuModel cpu = cpu_model_read();
    AUTO(topdown_deinit) TopDown topdown = {};
    topdown_choose(&topdown, &cpu, false);
    const CoreModel *model = vector_last(&topdown.cores).model;
    return model->is_fallback
               ? FINDING(HEALTH_LIMITED, "no formulas for this CPU (%s); it shows %s", cpu.id,
                         model->name)
               : FINDING(HEALTH_GOOD, "%s, to level %d", model->name, core_model_depth(model));
}

static Finding check_watchdog()
{
    if (procfs_setting("nmi_watchdog", 0) <= 0 || !available_counters())
        return (Finding){};
    return finding_with_fix(
        FINDING(HEALTH_NOTE, "it holds one counter, so events take turns sooner"),
        "sudo sysctl kernel.nmi_watchdog=0");
}

static Finding check_tracefs()
{
    AUTO(tracefs_events_deinit) TracefsEvents found = {};
    error_destroy(tracefs_find("sched", "sched_switch", &found));
    if (found.count)
        return FINDING(HEALTH_GOOD, "tracepoints can be listed");
    return finding_with_fix(
        FINDING(HEALTH_LIMITED, "/sys/kernel/tracing cannot be read, so there are no tracepoints"),
        geteuid() ? "sudo sear ..." : "mount -t tracefs none /sys/kernel/tracing");
}

static Finding check_locked_memory()
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_max == RLIM_INFINITY || geteuid() == 0)
        return FINDING(HEALTH_GOOD, "no limit on buffers");
    uint64_t each = limit.rlim_max / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) +
                    (uint64_t)procfs_setting("perf_event_mlock_kb", 0) * 1024;
    if (each >= ENOUGH_LOCKED_PER_CPU)
        return FINDING(HEALTH_GOOD, "%s of buffers for each CPU", figure_size(each).text);
    return finding_with_fix(FINDING(HEALTH_LIMITED,
                                    "only %s of buffers for each CPU, so samples may be lost",
                                    figure_size(each).text),
                            "sudo sysctl kernel.perf_event_mlock_kb=4608");
}

static Finding check_rate()
{
    long most = procfs_setting("perf_event_max_sample_rate", 0);
    if (!most)
        return (Finding){};
    Finding finding = FINDING(most < USUAL_RATE_HZ ? HEALTH_LIMITED : HEALTH_GOOD, "up to %s Hz",
                              figure_count((uint64_t)most).text);
    return finding_with_fix(finding, most < USUAL_RATE_HZ
                                         ? "sudo sysctl kernel.perf_event_max_sample_rate=1000"
                                         : nullptr);
}

static Finding check_yama()
{
    long scope = procfs_setting("yama/ptrace_scope", 0);
    if (!scope || bpf_is_permitted())
        return (Finding){};
    return finding_with_fix(
        FINDING(HEALTH_LIMITED, "kernel.yama.ptrace_scope is %ld, so --off-cpu gets no stacks %s",
                scope, scope == 1 ? "with -p" : "at all"),
        "sudo sysctl kernel.yama.ptrace_scope=0");
}

static Finding check_frequency()
{
    AUTO_FREE char *governor = procfs_read(CPU_DIRECTORY "/cpu0/cpufreq/scaling_governor");
    if (!governor)
        return FINDING(HEALTH_GOOD, "this kernel does not change the clock's speed");
    if (string_equals(governor, "performance"))
        return FINDING(HEALTH_GOOD, "the governor is performance");
    return finding_with_fix(
        FINDING(HEALTH_NOTE, "the governor is %s, so timings vary from run to run", governor),
        "echo performance | sudo tee " CPU_DIRECTORY "/cpu*/cpufreq/scaling_governor");
}

static Finding check_numa()
{
    AUTO_FREE char *online = procfs_read("/sys/devices/system/node/online");
    AUTO_VECTOR IdList nodes = {};
    if (!online || !procfs_parse_cpu_list(online, &nodes) || nodes.count < 2)
        return FINDING(HEALTH_GOOD, "one node");
    return finding_with_fix(
        FINDING(HEALTH_NOTE, "%zu nodes, so timings depend on where memory lands", nodes.count),
        "numactl --cpunodebind=0 --membind=0 sear ...");
}

/* A probe that has nothing to say gives a zeroed finding. */
static const struct {
    const char *topic;
    Finding (*check)();
} probes[] = {
    {"your programs", check_own_programs},
    {"kernel time", check_kernel_time},
    {"kernel names", check_kernel_names},
    {"whole machine", check_whole_machine},
    {"capabilities", check_capabilities},
    {"seccomp", check_seccomp},
    {"BTF", check_btf},
    {"BPF", check_bpf},
    {"tracefs", check_tracefs},
    {"Yama", check_yama},
    {"counters", check_counters},
    {"top-down", check_topdown},
    {"NMI watchdog", check_watchdog},
    {"locked memory", check_locked_memory},
    {"sample rate", check_rate},
    {"frequency scaling", check_frequency},
    {"NUMA", check_numa},
};

void checkup_machine(Findings *findings)
{
    array_each(probe, probes) {
        Finding finding = probe->check();
        finding.topic = probe->topic;
        if (finding.text)
            vector_push(findings, finding);
    }
}
