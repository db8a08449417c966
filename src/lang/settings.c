#include "lang/script.h"

#include "base/text.h"

#include <errno.h>

static Error *choose(const char *name, const char *text, const char *const *choices,
                     unsigned *index)
{
    for (*index = 0; choices[*index]; ++*index)
        if (string_equals(text, choices[*index]))
            return nullptr;
    return error_new("%s cannot be '%s'", name, text);
}

static Error *set_choice(Settings *settings, const char *name, const char *text)
{
    unsigned index = 0;
    if (strcasecmp(name, "stack_mode") == 0) {
        TRY(choose(name, text, (const char *const[]){"bpftrace", "perf", "raw", nullptr}, &index));
        settings->stack_style = index;
    } else if (strcasecmp(name, "missing_probes") == 0) {
        TRY(choose(name, text, (const char *const[]){"error", "warn", "ignore", nullptr}, &index));
        settings->missing_probes = MISSING_FAIL + index;
    } else if (strcasecmp(name, "print_maps_on_exit") == 0) {
        TRY(choose(name, text, (const char *const[]){"0", "1", "false", "true", nullptr}, &index));
        settings->hides_maps_at_exit = index % 2 == 0;
    } else {
        return error_advise(error_system(ENOENT, "there is no setting '%s'", name),
                            "There are max_strlen, max_map_keys, max_cat_bytes, perf_rb_pages, "
                            "stack_mode, missing_probes and print_maps_on_exit.");
    }
    return nullptr;
}

Error *settings_set(Settings *settings, const char *name, const char *text)
{
    /* These tune limits and caches that sear does not have. */
    static const char *const needless[] = {"max_probes",         "max_bpf_progs",
                                           "log_size",           "lazy_symbolication",
                                           "cache_user_symbols", "on_stack_limit"};
    const struct {
        const char *name;
        uint64_t *value, most;
    } numbers[] = {{"max_strlen", &settings->max_strlen, 8192},
                   {"strlen", &settings->max_strlen, 8192},
                   {"max_map_keys", &settings->max_map_keys, 1 << 26},
                   {"map_keys_max", &settings->max_map_keys, 1 << 26},
                   {"max_cat_bytes", &settings->max_cat_bytes, 1 << 30},
                   {"cat_bytes_max", &settings->max_cat_bytes, 1 << 30},
                   {"perf_rb_pages", &settings->perf_rb_pages, 1 << 14}};
    if (strncasecmp(name, "BPFTRACE_", strlen("BPFTRACE_")) == 0)
        name += strlen("BPFTRACE_");
    array_each(number, numbers) {
        if (strcasecmp(name, number->name) != 0)
            continue;
        bool is_valid = text_parse_number(text, number->value) && *number->value &&
                        *number->value <= number->most;
        return is_valid
                   ? nullptr
                   : error_new("%s must be from 1 to %s", name, figure_count(number->most).text);
    }
    array_each(other, needless)
        if (strcasecmp(name, *other) == 0)
            return nullptr;
    return string_starts_with(name, "unstable_") ? nullptr : set_choice(settings, name, text);
}
