#include "export/address_plan.h"

enum { PAGE = 4096, NAME_SPACING = 16 };
constexpr uint64_t FIRST_START = UINT64_C(1) << 32;
constexpr uint64_t LARGEST_SPAN = UINT64_C(1) << 48;

static ModuleId module_at(const Profile *profile, LocationId location)
{
    return profile_function_at(profile, location)->module;
}

/* No file will say what was inlined in such a frame, so each of its functions gets an address. */
static bool is_only_a_name(const Profile *profile, FrameId id)
{
    const Frame *frame = &profile->frames.items[id];
    const Module *module = &profile->modules.items[module_at(profile, frame->location)];
    return module->flags & MODULE_HAS_FINAL_NAMES || module->kind == BINARY_UNKNOWN;
}

static uint64_t offset_of_frame(const Profile *profile, FrameId id)
{
    const Frame *frame = &profile->frames.items[id];
    const Module *module = &profile->modules.items[module_at(profile, frame->location)];
    if (module->kind == BINARY_KERNEL)
        return frame->address ? frame->address : UINT64_MAX << 31;
    return (frame->address - module->bias) % LARGEST_SPAN;
}

static uint64_t offset_of_name(const Profile *profile, LocationId location)
{
    return (uint64_t)profile->locations.items[location].function * NAME_SPACING + NAME_SPACING / 2;
}

static void add_name(AddressPlan *plan, LocationId location, uint64_t offset, bool is_mere_name)
{
    const Profile *profile = plan->selection->profile;
    FunctionId function = profile->locations.items[location].function;
    StringId symbol = profile->functions.items[function].symbol;
    PlannedModule *module = &plan->modules[module_at(profile, location)];
    module->is_kernel =
        !is_mere_name && profile->modules.items[module_at(profile, location)].kind == BINARY_KERNEL;
    vector_push(&module->names,
                (NamedOffset){offset, symbol && !is_mere_name
                                          ? profile_string(profile, symbol)
                                          : names_function(plan->selection->names, function)});
}

static int by_offset(const void *left, const void *right)
{
    return COMPARE(((const NamedOffset *)left)->offset, ((const NamedOffset *)right)->offset);
}

/* By frame, as a new array. */
static bool *find_used_frames(const Selection *selection)
{
    const Profile *profile = selection->profile;
    AUTO_FREE bool *is_stack_used = NEW_ARRAY(bool, profile->stacks.count);
    bool *is_frame_used = NEW_ARRAY(bool, profile->frames.count);
    vector_each(index, &selection->samples)
        is_stack_used[profile->samples.items[*index].stack] = true;
    for (size_t id = profile->stacks.count; --id;) {
        is_stack_used[profile->stacks.items[id].caller] |= is_stack_used[id];
        is_frame_used[profile->stacks.items[id].frame] |= is_stack_used[id];
    }
    return is_frame_used;
}

void address_plan_init(AddressPlan *plan, const Selection *selection)
{
    const Profile *profile = selection->profile;
    *plan = (AddressPlan){selection, NEW_ARRAY(PlannedModule, profile->modules.count),
                          FIRST_START + PAGE / 2};
    AUTO_FREE bool *is_used = find_used_frames(selection);
    for (FrameId id = 1; id < profile->frames.count; id++) {
        if (!is_used[id])
            continue;
        LocationId location = profile->frames.items[id].location;
        if (!is_only_a_name(profile, id))
            add_name(plan, profile_outermost(profile, location), offset_of_frame(profile, id),
                     false);
        for (; location && is_only_a_name(profile, id);
             location = profile->locations.items[location].inlined_into)
            add_name(plan, location, offset_of_name(profile, location), true);
    }
    uint64_t next_start = FIRST_START + PAGE;
    for (PlannedModule *module = plan->modules; module < plan->modules + profile->modules.count;
         module++) {
        if (!module->names.count)
            continue;
        vector_sort(&module->names, by_offset);
        /* perf takes a mapping from offset 0 as it takes the loader's. */
        bool is_file = profile->modules.items[module - plan->modules].kind == BINARY_FILE;
        module->lowest_offset = is_file ? 0 : module->names.items[0].offset / PAGE * PAGE;
        module->size =
            roundup(vector_last(&module->names).offset - module->lowest_offset + 2, PAGE);
        module->start = module->is_kernel ? module->lowest_offset : next_start;
        next_start += module->is_kernel ? 0 : module->size;
    }
}

void address_plan_deinit(AddressPlan *plan)
{
    for (size_t id = 0; id < plan->selection->profile->modules.count; id++)
        vector_free(&plan->modules[id].names);
    free(plan->modules);
}

typedef struct Chain {
    Buffer *words;
    uint64_t context, ip;
    bool in_kernel;
} Chain;

/* The first address in each context is exact, and the others are return addresses. */
static void add_address(Chain *chain, bool in_kernel, uint64_t address)
{
    uint64_t context = in_kernel ? (uint64_t)PERF_CONTEXT_KERNEL : (uint64_t)PERF_CONTEXT_USER;
    if (!chain->context) {
        chain->ip = address;
        chain->in_kernel = in_kernel;
    }
    if (context != chain->context)
        buffer_append(chain->words, &context, sizeof context);
    address += context == chain->context;
    chain->context = context;
    buffer_append(chain->words, &address, sizeof address);
}

static void add_offset(const AddressPlan *plan, Chain *chain, LocationId location, uint64_t offset)
{
    const PlannedModule *module = &plan->modules[module_at(plan->selection->profile, location)];
    add_address(chain, module->is_kernel, module->start + offset - module->lowest_offset);
}

void address_plan_chain(const AddressPlan *plan, const Sample *sample, Buffer *words, uint64_t *ip,
                        bool *in_kernel)
{
    const Profile *profile = plan->selection->profile;
    Chain chain = {.words = words};
    for (StackId stack = sample->stack; stack; stack = profile->stacks.items[stack].caller) {
        FrameId id = profile->stacks.items[stack].frame;
        LocationId location = profile->frames.items[id].location;
        bool is_mere_name = is_only_a_name(profile, id);
        if (!is_mere_name)
            add_offset(plan, &chain, location, offset_of_frame(profile, id));
        for (; location && is_mere_name; location = profile->locations.items[location].inlined_into)
            add_offset(plan, &chain, location, offset_of_name(profile, location));
    }
    if (stack_end_is_incomplete(sample->end))
        add_address(&chain, false, plan->incomplete_mark);
    *ip = chain.ip;
    *in_kernel = chain.in_kernel;
}
