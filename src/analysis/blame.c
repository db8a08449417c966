#include "analysis/blame.h"

#include "profile/waits.h"

/* What is known of a stack by the time that it has been read from its root to here. */
typedef struct Parties {
    FunctionId function, other_function;
    bool is_own, is_other_own; /* the function is the program's own */
    bool is_blocked;
    StringId class, other;
} Parties;

bool function_is_programs_own(const Profile *profile, const Function *function)
{
    static const char *const libraries[] = {"libc.so",   "libc-",  "libpthread", "ld-",
                                            "libstdc++", "libc++", "libgomp"};
    const Module *module = &profile->modules.items[function->module];
    array_each(library, libraries)
        if (string_starts_with(basename(profile_string(profile, module->path)), *library))
            return false;
    return (module->kind == BINARY_FILE || module->kind == BINARY_ANONYMOUS ||
            module->kind == BINARY_SCRIPT) &&
           !string_equals(profile_string(profile, function->symbol), "_start");
}

/* The waker's frames are upside down, so there the first of the program's own is the innermost. */
static Parties *find_parties(const Profile *profile)
{
    Parties *all = NEW_ARRAY(Parties, profile->stacks.count);
    AUTO_FREE bool *are_own = NEW_ARRAY(bool, profile->functions.count);
    for (FunctionId id = 0; id < profile->functions.count; id++)
        are_own[id] = function_is_programs_own(profile, &profile->functions.items[id]);
    for (StackId id = 1; id < profile->stacks.count; id++) {
        const Stack *stack = &profile->stacks.items[id];
        Parties *parties = &all[id];
        *parties = all[stack->caller];
        LocationId location =
            profile_outermost(profile, profile->frames.items[stack->frame].location);
        FunctionId function = profile->locations.items[location].function;
        const Function *code = &profile->functions.items[function];
        uint32_t kind = profile->modules.items[code->module].kind;
        bool is_own = are_own[function];
        if (kind == BINARY_WAIT) {
            if (!parties->class)
                parties->is_blocked =
                    wait_class_named(profile_string(profile, code->symbol)) < WAIT_FOR_CPU;
            *(parties->class ? &parties->other : &parties->class) = code->symbol;
        } else if (!parties->class && (is_own || (!parties->is_own &&
                                                  (kind != BINARY_KERNEL || !parties->function)))) {
            parties->function = function;
            parties->is_own = is_own;
        } else if (parties->class && kind != BINARY_KERNEL && !parties->is_other_own &&
                   (is_own || !parties->other_function)) {
            parties->other_function = function;
            parties->is_other_own = is_own;
        }
    }
    return all;
}

static int heaviest_first(const void *left_row, const void *right_row)
{
    const BlameRow *left = left_row, *right = right_row;
    int order = COMPARE(right->total_ns, left->total_ns);
    return order ? order : memcmp(&left->key, &right->key, sizeof left->key);
}

static void sum_up(Blame *blame, const Selection *selection, bool is_for_cpu)
{
    const Profile *profile = selection->profile;
    Names *names = selection->names;
    AUTO_FREE Parties *all = is_for_cpu ? nullptr : find_parties(profile);
    INTERNED(BlameKey) keys = {};
    *blame = (Blame){};
    vector_each(index, &selection->samples) {
        const Sample *sample = &profile->samples.items[*index];
        const Label *holder = profile_find_label(profile, sample->labels, LABEL_CPU_HOLDER);
        Parties parties = all ? all[sample->stack] : (Parties){.other = holder ? holder->text : 0};
        if (is_for_cpu ? !parties.other : !parties.is_blocked)
            continue;
        BlameKey key = {names_of_string(names, profile->threads.items[sample->thread].name),
                        parties.function ? names->of_function[parties.function] : 0,
                        names_of_string(names, parties.class),
                        names_of_string(names, parties.other),
                        parties.other_function ? names->of_function[parties.other_function] : 0};
        uint32_t row = intern(&keys, key);
        vector_cover(blame, row);
        blame->items[row] = (BlameRow){key, blame->items[row].total_ns + sample->period};
    }
    interned_free(&keys);
    vector_sort(blame, heaviest_first);
}

void blame_wakers(Blame *blame, const Selection *selection)
{
    sum_up(blame, selection, false);
}

void blame_cpu_holders(Blame *blame, const Selection *selection)
{
    sum_up(blame, selection, true);
}
