#include "view/caption.h"

#include "view/trust_text.h"

void caption_init(Caption *caption, const Selection *selection)
{
    const Profile *profile = selection->profile;
    *caption = (Caption){.summary = trust_summary(&selection->trust, &profile->totals)};
    if (selection->event != ALL_EVENTS)
        caption->event =
            names_string(selection->names, profile->events.items[selection->event].name);
    Trust all = {.samples = profile->samples.count, .sampled_cpu_ns = selection->sampled_cpu_ns};
    trust_warnings(profile, &selection->trust, &all, &caption->warnings);
}

void caption_deinit(Caption *caption)
{
    free(caption->summary);
    string_list_deinit(&caption->warnings);
}
