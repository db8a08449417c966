#include "view/access_text.h"

#include "object/demangle.h"
#include "view/json.h"

#include <inttypes.h>

char *access_data_name(Names *names, const Access *access, DataDetail detail)
{
    if (!access->symbol)
        return string_copy(access->object ? basename(names_string(names, access->object))
                                          : "[unknown]");
    AUTO_FREE char *variable =
        demangle(profile_string(names->profile, access->symbol), DEMANGLE_NAME);
    AUTO_VECTOR Buffer text = {};
    buffer_append_string(&text, variable);
    for (const char *at = profile_string(names->profile, access->field);
         *at && detail != DATA_VARIABLE; at++) {
        vector_push(&text, (uint8_t)*at);
        at += *at == '[' && detail == DATA_ANY_ELEMENT ? strcspn(at + 1, "]") : 0;
    }
    return text_printable(buffer_string(&text));
}

char *access_code_name(Names *names, FrameId id)
{
    const Profile *profile = names->profile;
    const Frame *frame = &profile->frames.items[id];
    const Location *place = &profile->locations.items[frame->location];
    FunctionId function =
        profile->locations.items[profile_outermost(profile, frame->location)].function;
    uint64_t start = profile->functions.items[function].start;
    Buffer text = {};
    buffer_format(&text, start ? "%s+%#" PRIx64 : "%s at %#" PRIx64,
                  names_function(names, function), frame->address - start);
    if (place->file)
        buffer_format(&text, " (%s:%u)", basename(names_string(names, place->file)), place->line);
    return buffer_string(&text);
}

const char *access_kind_name(unsigned kind)
{
    static const char *const names[] = {"", "load",        "store",        "update",
                                        "", "locked load", "locked store", "locked update"};
    return names[kind % LENGTH(names)];
}

typedef struct AccessTotals {
    uint64_t loads, stores, locked, placeless, period, local_modified, remote_modified;
} AccessTotals;

static AccessTotals totals_of(const AccessList *accesses)
{
    AccessTotals totals = {};
    vector_each(access, &accesses->items) {
        ++*(access->kind & ACCESS_WRITES ? &totals.stores : &totals.loads);
        totals.locked += (access->kind & ACCESS_LOCKS) != 0;
        totals.placeless += !access->address;
        totals.period += access->stalled_ns;
        totals.local_modified += access->level == LEVEL_MODIFIED;
        totals.remote_modified += access->level == LEVEL_REMOTE_MODIFIED;
    }
    return totals;
}

void access_print_heading(FILE *out, const AccessList *accesses)
{
    AccessTotals totals = totals_of(accesses);
    if (accesses->is_estimated) {
        fprintf(out,
                "Estimated from timer samples: these are times, and cache levels are not known.\n"
                "%s of %s (%s) went to loads and stores whose addresses could be told.\n",
                figure_duration(totals.period).text, figure_duration(accesses->whole_period).text,
                figure_share(totals.period, accesses->whole_period).text);
        return;
    }
    fprintf(out,
            "Of %s samples, %s are loads and %s stores; %s of those are locked, and %s have no "
            "address.\n"
            "%s found their line modified in another core's cache: %s local, %s remote.\n",
            figure_count(accesses->sample_count).text, figure_count(totals.loads).text,
            figure_count(totals.stores).text, figure_count(totals.locked).text,
            figure_count(totals.placeless).text,
            figure_count(totals.local_modified + totals.remote_modified).text,
            figure_count(totals.local_modified).text, figure_count(totals.remote_modified).text);
}

json_t *access_totals_json(const AccessList *accesses)
{
    AccessTotals totals = totals_of(accesses);
    bool is_estimated = accesses->is_estimated;
    return json_pack("{sb so so so so so so* so* so*}", "estimated", is_estimated, "samples",
                     json_count(accesses->sample_count), "loads", json_count(totals.loads),
                     "stores", json_count(totals.stores), "locked", json_count(totals.locked),
                     "without_address", json_count(totals.placeless), "total_ns",
                     is_estimated ? json_count(accesses->whole_period) : nullptr, "local_hitm",
                     is_estimated ? nullptr : json_count(totals.local_modified), "remote_hitm",
                     is_estimated ? nullptr : json_count(totals.remote_modified));
}
