#include "kernel/pmu.h"

#include "kernel/procfs.h"

static bool add_one(PmuList *pmus, const char *directory, const char *name)
{
    AUTO_FREE char *type = procfs_read("%s/%s/type", directory, name);
    if (!type)
        return false;
    AUTO_FREE char *cpus = procfs_read("%s/%s/cpus", directory, name);
    AUTO_FREE char *readers = cpus ? nullptr : procfs_read("%s/%s/cpumask", directory, name);
    vector_push(pmus, (Pmu){string_copy(name), (uint32_t)strtoul(type, nullptr, 10),
                            .is_shared = readers != nullptr});
    if (cpus || readers)
        procfs_parse_cpu_list(cpus ? cpus : readers, &vector_last(pmus).cpus);
    return true;
}

bool pmus_add(PmuList *pmus, const char *directory, const char *name)
{
    if (add_one(pmus, directory, name))
        return true;
    AUTO(string_list_deinit) StringList paths = {};
    procfs_list(&paths, "%s/%s_[0-9]*", directory, name);
    bool has_any = false;
    vector_each(path, &paths)
        has_any |= add_one(pmus, directory, basename(*path));
    return has_any;
}

void pmus_add_owners(PmuList *pmus, const char *directory, const char *file)
{
    AUTO(string_list_deinit) StringList paths = {};
    procfs_list(&paths, "%s/*/%s", directory, file);
    vector_each(path, &paths) {
        char *name = *path + strlen(directory) + 1;
        add_one(pmus, directory, strsep(&name, "/"));
    }
}

/* Only the cores' own units list their "cpus". The list is empty if all of a kind are offline. */
void pmus_add_hybrid_cores(PmuList *pmus, const char *directory)
{
    AUTO(pmus_deinit) PmuList kinds = {};
    pmus_add_owners(&kinds, directory, "cpus");
    vector_each(kind, &kinds)
        if (kinds.count > 1 && kind->cpus.count) {
            vector_push(pmus, *kind);
            *kind = (Pmu){};
        }
}

void pmus_deinit(PmuList *pmus)
{
    vector_each(pmu, pmus) {
        free(pmu->name);
        vector_free(&pmu->cpus);
    }
    vector_free(pmus);
}

static __u64 *config_word(const char *name, struct perf_event_attr *attr)
{
    return string_equals(name, "config")    ? &attr->config
           : string_equals(name, "config1") ? &attr->config1
           : string_equals(name, "config2") ? &attr->config2
                                            : nullptr;
}

/* A format such as "config:0-7,32-35" scatters the value's bits, lowest first. */
static Error *apply_format(char *format, const char *term, uint64_t value,
                           struct perf_event_attr *attr)
{
    __u64 *word = config_word(strsep(&format, ":"), attr);
    AUTO_VECTOR IdList bits = {};
    if (!word || !format || !procfs_parse_cpu_list(format, &bits))
        return error_new("the term '%s' has a format that sear cannot set", term);
    vector_each(bit, &bits) {
        *word = (*word & ~(1ULL << *bit % 64)) | (value & 1) << *bit % 64;
        value >>= 1;
    }
    return value ? error_new("the term '%s' has only %zu bits", term, bits.count) : nullptr;
}

static Error *apply_field(const char *directory, const char *pmu, const char *term, uint64_t value,
                          struct perf_event_attr *attr)
{
    if (config_word(term, attr)) {
        *config_word(term, attr) = value;
        return nullptr;
    }
    AUTO_FREE char *format = procfs_read("%s/%s/format/%s", directory, pmu, term);
    if (!format)
        return error_advise(error_new("%s has no term or event '%s'", pmu, term),
                            "They are listed in %s/%s, under format and events.", directory, pmu);
    return apply_format(format, term, value, attr);
}

Error *pmu_apply_term(const char *directory, const char *pmu, const char *term, uint64_t value,
                      struct perf_event_attr *attr)
{
    AUTO_FREE char *fields = procfs_read("%s/%s/events/%s", directory, pmu, term);
    if (!fields)
        return apply_field(directory, pmu, term, value, attr);
    for (char *rest = fields, *field; (field = strsep(&rest, ","));) {
        const char *name = strsep(&field, "=");
        TRY(apply_field(directory, pmu, name, field ? strtoull(field, nullptr, 0) : 1, attr));
    }
    return nullptr;
}
