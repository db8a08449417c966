#include "probing/user_stacks.h"

#include "base/clock.h"
#include "base/thread.h"
#include "capture/capture.h"
#include "capture/stack_rings.h"
#include "kernel/procfs.h"
#include "lang/stack_ticket.h"
#include "probing/ticket_record.h"
#include "resolve/retirement.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

alignas(8) static const uint8_t bpf_image[] = {
#embed "ticket_copier.bpf.elf"
};

/* A uprobe can fill 8 MB with stacks in a millisecond. */
enum { LARGEST_RING = 32 << 20, ALL_RINGS = 256 << 20 };

enum {
    RECENT_TICKETS = 1 << 17,
    TASK_RING_SIZE = 1 << 20,
    NUDGE_NS = 2000000,
    FARTHEST_SAVED_RETURN = 64 << 10
};

/* A stack is its innermost link. Rows 0 and 1 stand for TICKET_NONE and TICKET_LOST. */
typedef struct Link {
    Site *site;
    uint32_t caller;
    uint32_t end; /* a StackEnd */
} Link;

/* The stacks of one CPU's tickets, from its `first` on. */
typedef struct Ledger {
    uint64_t first;
    IdList stacks;
} Ledger;

struct UserStacks {
    SideSource source;
    StackRings rings;
    int nudge;
    CaptureOptions options;
    Capture *capture;
    pthread_t thread;
    bool keeps_tickets;
    uint64_t lost;

    Resolver resolver; /* the unwinding thread's, as is the next */
    uint64_t ticket_in_hand;

    pthread_mutex_t lock;
    pthread_cond_t has_advanced;
    uint64_t done_until_ns;
    INTERNED(Link) links;
    VECTOR(Ledger) ledgers;
};

static void send_copy(void *sink, const void *first_page, StackCopy stack)
{
    const TicketRecord *record = first_page;
    uint64_t registers[REGISTER_COUNT];
    Event event = {EVENT_SAMPLE, record->pid, record->tid, .time_ns = record->time_ns,
                   .sample = {.ip = record->address, .source_id = record->ticket}};
    if (record->has_stack) {
        side_source_add_stack(&event.sample, (const uint64_t *)record->registers, stack, registers);
        event.sample.raw = (Bytes){(const uint8_t *)&record->trampoline,
                                   2 * sizeof(uint64_t) +
                                       MIN(record->hijack_count, MOST_HIJACKS) * sizeof(Hijack)};
    }
    event_sink_send(*(EventSink *)sink, &event);
}

/* It ends with a loss of nothing, whose time says how far the rings have been read. */
static uint64_t collect(SideSource *source, EventSink sink)
{
    UserStacks *stacks = (UserStacks *)source;
    eventfd_read(stacks->nudge, &(eventfd_t){});
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    stack_rings_collect(&stacks->rings, send_copy, &sink);
    event_sink_send(sink, &(Event){EVENT_LOST, .time_ns = now_ns});
    return UINT64_MAX;
}

/* The copy belongs to the batch, so it may be mended in place. */
static bool replace_word(Bytes bytes, uint64_t offset, uint64_t wrong, uint64_t right)
{
    Cursor cursor = cursor_at(bytes, offset);
    if (cursor.left < sizeof wrong || cursor_u64(&cursor) != wrong)
        return false;
    memcpy((uint8_t *)bytes.data + offset, &right, sizeof right);
    return true;
}

static bool replace_on_stack(const StackCopy *stack, uint64_t address, uint64_t wrong,
                             uint64_t right)
{
    for (const StackPiece *piece = stack->pieces; piece < stack->pieces + stack->count; piece++)
        if (stack_piece_holds(piece, address, sizeof wrong))
            return replace_word(piece->bytes, address - piece->address, wrong, right);
    return false;
}

/* Puts back the return addresses that uretprobes took. On arm64 one starts in the link register,
 * and its function then saves it somewhere in its frame. */
static void undo_hijacks(const SampleEvent *sample)
{
    const Arch *arch = arch_native();
    Cursor list = cursor_over(sample->raw);
    uint64_t trampoline = cursor_u64(&list), count = cursor_u64(&list);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t sp = cursor_u64(&list), original = cursor_u64(&list);
        uint64_t reach = arch->has_link_register ? FARTHEST_SAVED_RETURN : 1;
        if (arch->has_link_register && !i)
            replace_word(sample->registers, arch->return_address * sizeof sp, trampoline, original);
        for (uint64_t depth = 0;
             depth < reach && !replace_on_stack(&sample->stack, sp - depth, trampoline, original);)
            depth += sizeof sp;
    }
}

static void accept_event(void *context, const Event *event)
{
    UserStacks *stacks = context;
    if (event->kind == EVENT_LOST) {
        pthread_mutex_lock(&stacks->lock);
        stacks->done_until_ns = MAX(stacks->done_until_ns, event->time_ns);
        pthread_cond_broadcast(&stacks->has_advanced);
        pthread_mutex_unlock(&stacks->lock);
        return;
    }
    if (event->kind == EVENT_SAMPLE) {
        stacks->ticket_in_hand = event->sample.source_id;
        undo_hijacks(&event->sample);
    }
    resolver_accept(&stacks->resolver, event);
}

static uint32_t chain(UserStacks *stacks, Site *const *sites, size_t depth, StackEnd end)
{
    uint32_t stack = TICKET_NONE;
    while (depth)
        stack = intern(&stacks->links, (Link){sites[--depth], stack, end});
    return stack;
}

static Ledger *ledger_of(UserStacks *stacks, uint64_t ticket, uint64_t *index)
{
    size_t cpu = (ticket >> TICKET_CPU_SHIFT) - 1;
    vector_cover(&stacks->ledgers, cpu);
    Ledger *ledger = &stacks->ledgers.items[cpu];
    *index = ticket % (1ULL << TICKET_CPU_SHIFT) - ledger->first;
    return ledger;
}

static void accept_trace(void *context, const Trace *trace)
{
    UserStacks *stacks = context;
    for (uint32_t i = 0; i < trace->depth; i++)
        trace->sites[i]->binary->is_pinned = true;
    pthread_mutex_lock(&stacks->lock);
    uint64_t index;
    Ledger *ledger = ledger_of(stacks, stacks->ticket_in_hand, &index);
    if ((int64_t)index >= 0) {
        vector_cover(&ledger->stacks, index);
        ledger->stacks.items[index] = chain(stacks, trace->sites, trace->depth, trace->sample.end);
    }
    pthread_mutex_unlock(&stacks->lock);
}

static void *unwind(void *context)
{
    UserStacks *stacks = context;
    RetirementPlan plan = {};
    while (capture_deliver(stacks->capture)) {
        AUTO(retired_deinit) Retired retired = {};
        retire_code_if_due(&plan, &stacks->resolver, clock_ns(CLOCK_MONOTONIC), &retired);
    }
    return nullptr;
}

static void adopt_nothing(SideSource *, uint32_t, Adoption)
{
}

static void do_nothing(SideSource *)
{
}

static Error *start(UserStacks *stacks)
{
    AUTO_VECTOR IdList cpus = {};
    TRY(procfs_present_cpus(&cpus));
    TRY(error_advise(
        error_prefix(stack_rings_init(&stacks->rings, bpf_open_embedded(ARRAY_BYTES(bpf_image)),
                                      &cpus, MIN(LARGEST_RING, ALL_RINGS / cpus.count)),
                     "cannot copy user stacks"),
        "ustack and usym need Linux 5.15, with BTF."));
    int bells[] = {stack_rings_doorbell(&stacks->rings), stacks->nudge};
    array_each(bell, bells)
        if (epoll_ctl(stacks->source.doorbell, EPOLL_CTL_ADD, *bell,
                      &(struct epoll_event){.events = EPOLLIN}) != 0)
            return error_system(errno, "cannot wait for user stacks");
    AUTO(string_list_deinit) StringList notices = {};
    TRY(capture_create(&stacks->options, &notices, &stacks->capture));
    capture_start(stacks->capture, (EventSink){accept_event, stacks});
    return thread_start(&stacks->thread, "sear-unwind", unwind, stacks);
}

Error *user_stacks_create(const Target *target, const DebugSearch *search, bool keeps_tickets,
                          UserStacks **result)
{
    UserStacks *stacks = NEW(UserStacks);
    *stacks = (UserStacks){
        {adopt_nothing, do_nothing, nullptr, collect, .doorbell = epoll_create1(EPOLL_CLOEXEC)},
        .nudge = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .options = {{target->child, .is_everything = target->is_everything},
                    .ring_size = TASK_RING_SIZE,
                    .side = &stacks->source},
        .keeps_tickets = keeps_tickets,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_advanced = PTHREAD_COND_INITIALIZER};
    vector_each(pid, &target->pids)
        vector_push(&stacks->options.target.pids, *pid);
    vector_push(&stacks->links, (Link){.end = STACK_WHOLE});
    vector_push(&stacks->links, (Link){.end = STACK_NOT_COPIED});
    resolver_init(&stacks->resolver, arch_native(), search, (TraceSink){accept_trace, stacks});
    Error *error = start(stacks);
    if (error)
        user_stacks_destroy(stacks);
    else
        *result = stacks;
    return error;
}

void user_stacks_destroy(UserStacks *stacks)
{
    if (!stacks)
        return;
    if (stacks->thread)
        capture_stop(stacks->capture);
    thread_join(&stacks->thread);
    if (stacks->capture)
        capture_destroy(stacks->capture);
    capture_options_deinit(&stacks->options);
    resolver_deinit(&stacks->resolver);
    stack_rings_deinit(&stacks->rings);
    close_at_scope_exit(&stacks->source.doorbell);
    close_at_scope_exit(&stacks->nudge);
    vector_each(ledger, &stacks->ledgers)
        vector_free(&ledger->stacks);
    vector_free(&stacks->ledgers);
    interned_free(&stacks->links);
    free(stacks);
}

const struct bpf_object *user_stacks_copier(const UserStacks *stacks)
{
    return stacks->rings.object;
}

void user_stacks_catch_up(UserStacks *stacks)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&stacks->lock);
    while (stacks->done_until_ns < now_ns) {
        /* A nudge that comes late in one of the drain's rounds is answered only by the next. */
        eventfd_write(stacks->nudge, 1);
        struct timespec deadline = timespec_of(clock_ns(CLOCK_MONOTONIC) + NUDGE_NS);
        pthread_cond_clockwait(&stacks->has_advanced, &stacks->lock, CLOCK_MONOTONIC, &deadline);
    }
    pthread_mutex_unlock(&stacks->lock);
}

/* A probe that was preempted may still hold a recent one. */
void user_stacks_forget_tickets(UserStacks *stacks)
{
    pthread_mutex_lock(&stacks->lock);
    vector_each(ledger, &stacks->ledgers) {
        IdList *known = &ledger->stacks;
        if (stacks->keeps_tickets || known->count < 2 * RECENT_TICKETS)
            continue;
        size_t old = known->count - RECENT_TICKETS;
        memmove(known->items, known->items + old, RECENT_TICKETS * sizeof *known->items);
        ledger->first += old;
        known->count = RECENT_TICKETS;
    }
    pthread_mutex_unlock(&stacks->lock);
}

static uint32_t stack_of(UserStacks *stacks, uint64_t ticket)
{
    uint64_t index, cpu_plus_one = ticket >> TICKET_CPU_SHIFT;
    uint32_t stack = ticket < stacks->links.count ? (uint32_t)ticket : TICKET_LOST;
    if (cpu_plus_one) {
        const Ledger *ledger = ledger_of(stacks, ticket, &index);
        if (index < ledger->stacks.count && ledger->stacks.items[index])
            stack = ledger->stacks.items[index];
    }
    return stack;
}

static StackEnd add_sites(const UserStacks *stacks, uint32_t stack, uint32_t depth, SiteList *sites)
{
    const Link *link = &stacks->links.items[stack];
    StackEnd end = (StackEnd)link->end;
    for (uint32_t count = 0; link->site; link = &stacks->links.items[link->caller]) {
        vector_push(sites, link->site);
        if (++count == depth)
            return STACK_NOT_ASKED_FOR;
    }
    return end;
}

uint64_t user_stacks_identify(UserStacks *stacks, uint64_t ticket, uint32_t depth)
{
    pthread_mutex_lock(&stacks->lock);
    uint32_t stack = stack_of(stacks, ticket);
    stacks->lost += stack == TICKET_LOST;
    if (depth && stack > TICKET_LOST) {
        AUTO_VECTOR SiteList sites = {};
        StackEnd end = add_sites(stacks, stack, depth, &sites);
        stack = chain(stacks, sites.items, sites.count, end);
    }
    pthread_mutex_unlock(&stacks->lock);
    return stack;
}

StackEnd user_stacks_sites(UserStacks *stacks, uint64_t ticket, uint32_t depth, SiteList *sites)
{
    pthread_mutex_lock(&stacks->lock);
    StackEnd end = add_sites(stacks, stack_of(stacks, ticket), depth, sites);
    pthread_mutex_unlock(&stacks->lock);
    return end;
}

uint64_t user_stacks_lost(const UserStacks *stacks)
{
    return stacks->lost;
}
