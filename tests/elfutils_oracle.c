/* Samples a command, unwinds every sample with both sear and elfutils, and counts how they agree.
 * Usage: elfutils-oracle COMMAND... */
#include "capture/capture.h"
#include "kernel/child.h"
#include "kernel/event_parser.h"
#include "resolve/resolver.h"

#include <elfutils/libdwfl.h>
#include <inttypes.h>

typedef struct Oracle {
    Resolver resolver;
    Dwfl *dwfl;
    const Event *event;
    VECTOR(uint64_t) addresses; /* elfutils' frames, as ELF addresses */
    bool is_stale;
    uint64_t same, ours_longer, theirs_longer, different, frames;
} Oracle;

static pid_t next_thread(Dwfl *dwfl, void *oracle, void **thread_context)
{
    bool is_first = !*thread_context;
    *thread_context = oracle;
    return is_first ? dwfl_pid(dwfl) : 0;
}

static bool read_memory(Dwfl *, Dwarf_Addr address, Dwarf_Word *value, void *context)
{
    const Oracle *oracle = context;
    return stack_read(&(StackReader){.copy = &oracle->event->sample.stack}, address, 8, value);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
    const SampleEvent *sample = &((const Oracle *)context)->event->sample;
    const Arch *arch = arch_native();
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    dwfl_thread_state_register_pc(thread, registers.value[arch->pc]);
    return dwfl_thread_state_registers(thread, 0, arch->pc + (arch->pc == arch->return_address),
                                       registers.value);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    Oracle *oracle = context;
    Dwarf_Addr pc, bias;
    bool is_exact;
    Dwfl_Module *module =
        dwfl_frame_pc(frame, &pc, &is_exact) ? dwfl_addrmodule(oracle->dwfl, pc) : nullptr;
    if (!module || !dwfl_module_getelf(module, &bias) || oracle->addresses.count == MOST_FRAMES)
        return DWARF_CB_ABORT;
    vector_push(&oracle->addresses, pc - bias - !is_exact);
    return DWARF_CB_OK;
}

/* elfutils learns the mappings from /proc by itself, so sear's view of them is checked too. */
static void refresh(Oracle *oracle, pid_t pid)
{
    static const Dwfl_Callbacks finding = {.find_elf = dwfl_linux_proc_find_elf,
                                           .find_debuginfo = dwfl_build_id_find_debuginfo};
    static const Dwfl_Thread_Callbacks state = {.next_thread = next_thread,
                                                .memory_read = read_memory,
                                                .set_initial_registers = set_registers};
    dwfl_end(oracle->dwfl);
    oracle->dwfl = dwfl_begin(&finding);
    dwfl_linux_proc_report(oracle->dwfl, pid);
    dwfl_report_end(oracle->dwfl, nullptr, nullptr);
    dwfl_attach_state(oracle->dwfl, nullptr, pid, &state, oracle);
    oracle->is_stale = false;
}

static void compare(void *context, const Trace *trace)
{
    Oracle *oracle = context;
    if (oracle->is_stale)
        refresh(oracle, (pid_t)trace->pid);
    oracle->addresses.count = 0;
    dwfl_getthread_frames(oracle->dwfl, (pid_t)trace->pid, add_frame, oracle);
    size_t theirs = oracle->addresses.count, shared = MIN(theirs, trace->depth);
    for (size_t i = 0; i < shared; i++) {
        const Site *site = trace->sites[i];
        if (site->address != oracle->addresses.items[i] &&
            !(site->rule && site->rule->is_signal_frame)) {
            fprintf(stderr, "frame %zu: sear has %s+%#" PRIx64 ", elfutils %#" PRIx64 "\n", i,
                    site->binary->path, site->address, oracle->addresses.items[i]);
            oracle->different++;
            return;
        }
    }
    oracle->frames += shared;
    oracle->same += theirs == trace->depth;
    oracle->ours_longer += theirs < trace->depth;
    oracle->theirs_longer += theirs > trace->depth;
}

static void accept_event(void *context, const Event *event)
{
    Oracle *oracle = context;
    oracle->event = event;
    oracle->is_stale |= event->kind == EVENT_MAPPING;
    resolver_accept(&oracle->resolver, event);
}

static void check(Error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        _exit(1);
    }
}

int main(int, char **argv)
{
    unsetenv("DEBUGINFOD_URLS");
    Child child;
    sigset_t nothing;
    sigemptyset(&nothing);
    check(child_prepare(&child, argv + 1, &nothing, true));
    AUTO(capture_options_deinit)
    CaptureOptions options = {.target.child = (uint32_t)child.pid,
                              .stack_copy_size = LARGEST_STACK_COPY};
    check(event_parser_parse(&options.events, "cpu-clock:u", PMU_DIRECTORY));
    AUTO(string_list_deinit) StringList notices = {};
    Capture *capture;
    check(capture_create(&options, &notices, &capture));
    Oracle oracle = {};
    DebugSearch search = {};
    resolver_init(&oracle.resolver, arch_native(), &search, (TraceSink){compare, &oracle});
    capture_start(capture, (EventSink){accept_event, &oracle});
    check(child_release(&child));
    /* What is still in the rings at the exit is dropped: elfutils needs the process alive. */
    while (!child_has_ended(&child))
        capture_deliver(capture);
    printf("same %" PRIu64 " ours_longer %" PRIu64 " theirs_longer %" PRIu64 " different %" PRIu64
           " frames %" PRIu64 "\n",
           oracle.same, oracle.ours_longer, oracle.theirs_longer, oracle.different, oracle.frames);
    capture_destroy(capture);
    resolver_deinit(&oracle.resolver);
    dwfl_end(oracle.dwfl);
    vector_free(&oracle.addresses);
    return 0;
}
