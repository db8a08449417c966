#include "resolve/retirement.h"

#include "base/clock.h"

enum {
    MOST_SITES_HELD = 80000, /* 6 MB of them */
    FEWEST_SITE_SECONDS = 10,
    MOST_SITE_SECONDS = 60,
    CODE_SECONDS = 60,
    MOST_NEW_BINARIES = 256,
};

static size_t count_sites(const Resolver *resolver)
{
    size_t count = 0;
    vector_each(code, &resolver->code.all)
        count += (*code)->sites.count;
    return count;
}

/* Most addresses in a large program are hit once. The hot ones are soon worked out again. */
static void retire_sites(Resolver *resolver, Retired *retired)
{
    resolver_forget_sites(resolver);
    vector_each(code, &resolver->code.all)
        vector_push(&retired->sites, code_map_retire_sites(*code));
}

static void mark_mapped_code(const Tasks *tasks)
{
    AUTO(map_deinit) Map seen = {};
    map_each(entry, &tasks->by_tid) {
        const Process *process = ((const Task *)entry->pointer)->process;
        if (map_get(&seen, (uintptr_t)process))
            continue;
        map_put(&seen, (uintptr_t)process, true);
        vector_each(mapping, &process->space.mappings)
            mapping->code->is_in_use = true;
        if (process->anonymous_code)
            process->anonymous_code->is_in_use = true;
        if (process->script.engine)
            process->script.code->is_in_use = true;
    }
}

static void retire_code(Resolver *resolver, Retired *retired)
{
    mark_mapped_code(&resolver->tasks);
    code_set_take_unused(&resolver->code, &retired->code, &retired->directories);
    if (!retired->code.count)
        return;
    vector_each(code, &retired->code)
        scripts_forget_code(&resolver->scripts, *code);
    resolver_forget_sites(resolver);
    stalls_forget(&resolver->stalls);
}

void retire_code_if_due(RetirementPlan *plan, Resolver *resolver, uint64_t now_ns, Retired *retired)
{
    if (now_ns < plan->code_due_ns &&
        resolver->code.all.count <= plan->code_count + MOST_NEW_BINARIES)
        return;
    retire_code(resolver, retired);
    plan->code_due_ns = now_ns + CODE_SECONDS * NS_PER_SECOND;
    plan->code_count = resolver->code.all.count;
}

void retire_what_is_due(RetirementPlan *plan, Resolver *resolver, uint64_t now_ns, Retired *retired)
{
    retire_code_if_due(plan, resolver, now_ns, retired);
    if (now_ns < plan->look_due_ns)
        return;
    plan->look_due_ns = now_ns + NS_PER_SECOND;
    scripts_trim(&resolver->scripts, &resolver->tasks);
    if (++plan->site_seconds >= MOST_SITE_SECONDS ||
        (plan->site_seconds >= FEWEST_SITE_SECONDS && count_sites(resolver) >= MOST_SITES_HELD)) {
        retire_sites(resolver, retired);
        plan->site_seconds = 0;
    }
}

void retired_deinit(Retired *retired)
{
    vector_each(sites, &retired->sites)
        arena_deinit(sites);
    vector_each(code, &retired->code)
        code_map_destroy(*code);
    vector_each(directory, &retired->directories)
        close((int)*directory);
    vector_free(&retired->sites);
    vector_free(&retired->code);
    vector_free(&retired->directories);
}

void retired_release(Retired *retired, Builder *builder)
{
    if (retired->sites.count || retired->code.count)
        builder_forget_sites(builder);
    vector_each(code, &retired->code) {
        namer_forget(&builder->namer, (*code)->binary);
        generated_forget(&builder->generated, builder->profile, (*code)->binary);
    }
    retired_deinit(retired);
}
