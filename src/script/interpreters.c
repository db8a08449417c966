#include "script/interpreters.h"

#include "base/map.h"
#include "kernel/procfs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { KNOWN_CODES_SIZE = KNOWN_CODE_SLOTS * sizeof(uint64_t) };

typedef struct Served {
    int interpreters;
    uint64_t *known_codes;
} Served;

struct Interpreters {
    VECTOR(Served) served;
    uint64_t *known_codes;
    atomic_int refusal;
    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t changed;
    Map by_pid;
    bool has_ended;
};

Interpreters *interpreters_create()
{
    Interpreters *all = NEW(Interpreters);
    *all = (Interpreters){.known_codes = NEW_ARRAY(uint64_t, KNOWN_CODE_SLOTS),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    return all;
}

void interpreters_destroy(Interpreters *all)
{
    if (!all)
        return;
    vector_each(served, &all->served)
        munmap(served->known_codes, KNOWN_CODES_SIZE);
    vector_free(&all->served);
    map_each(entry, &all->by_pid)
        free(entry->pointer);
    map_deinit(&all->by_pid);
    free(all->known_codes);
    free(all);
}

void interpreters_serve(Interpreters *all, const struct bpf_object *object)
{
    Served served = {
        bpf_object__find_map_fd_by_name(object, "interpreters"),
        bpf_share_map(object, "known_codes", KNOWN_CODES_SIZE, PROT_READ | PROT_WRITE)};
    if (served.known_codes)
        vector_push(&all->served, served);
}

static void replace(Interpreters *all, uint32_t pid, Interpreter *interpreter)
{
    pthread_mutex_lock(&all->lock);
    free(map_get_pointer(&all->by_pid, pid));
    map_remove(&all->by_pid, pid);
    if (interpreter) {
        map_put_pointer(&all->by_pid, pid, interpreter);
        pthread_cond_broadcast(&all->changed);
    }
    pthread_mutex_unlock(&all->lock);
}

void interpreters_announce(Interpreters *all, uint32_t pid, const Interpreter *interpreter,
                           bool is_forked)
{
    replace(all, pid, memcpy(NEW(Interpreter), interpreter, sizeof *interpreter));
    uint64_t start_stack, end_code;
    if (is_forked || !all->served.count || !procfs_layout(pid, &start_stack, &end_code))
        return;
    uint64_t key = interpreter_key(start_stack, end_code);
    vector_each(served, &all->served)
        bpf_map_update_elem(served->interpreters, &key, interpreter, BPF_ANY);
}

void interpreters_withdraw(Interpreters *all, uint32_t pid)
{
    replace(all, pid, nullptr);
}

static void set_known(Interpreters *all, size_t slot, uint64_t key)
{
    __atomic_store_n(&all->known_codes[slot], key, __ATOMIC_RELAXED);
    vector_each(served, &all->served)
        __atomic_store_n(&served->known_codes[slot], key, __ATOMIC_RELAXED);
}

void interpreters_know_code(Interpreters *all, uint64_t key)
{
    set_known(all, key % KNOWN_CODE_SLOTS, key);
}

void interpreters_forget_code(Interpreters *all, uint64_t key)
{
    if (all->known_codes[key % KNOWN_CODE_SLOTS] == key)
        set_known(all, key % KNOWN_CODE_SLOTS, 0);
}

bool interpreters_await(Interpreters *all)
{
    pthread_mutex_lock(&all->lock);
    while (!all->by_pid.count && !all->has_ended)
        pthread_cond_wait(&all->changed, &all->lock);
    bool goes_on = !all->has_ended;
    pthread_mutex_unlock(&all->lock);
    return goes_on;
}

void interpreters_end_waiting(Interpreters *all)
{
    pthread_mutex_lock(&all->lock);
    all->has_ended = true;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
}

StackPiece interpreters_read(Interpreters *all, Outside **outside, uint32_t pid, uint32_t tid,
                             uint64_t sp)
{
    if (!all)
        return (StackPiece){};
    pthread_mutex_lock(&all->lock);
    const Interpreter *found = map_get_pointer(&all->by_pid, pid);
    Interpreter interpreter = found ? *found : (Interpreter){};
    pthread_mutex_unlock(&all->lock);
    if (!found)
        return (StackPiece){};
    *outside = *outside ? *outside : outside_create();
    Buffer records = {};
    int refusal = outside_read(
        *outside, &(OutsideRead){&interpreter, all->known_codes, tid, sp, pid}, &records);
    if (refusal)
        all->refusal = refusal;
    return (StackPiece){SCRIPT_PIECE_ADDRESS, buffer_bytes(&records)};
}

int interpreters_refusal(const Interpreters *all)
{
    return all->refusal;
}
