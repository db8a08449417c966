#include "view/trust_text.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

constexpr int ENOUGH_SAMPLES = 100;
constexpr int NOTABLE_PERCENT = 1;
constexpr int LARGE_PERCENT = 10;
constexpr int MEASURABLE_CPU_MS = 100;

const StackEndText stack_end_texts[STACK_END_COUNT] = {
    [STACK_WHOLE] = {"whole", "reached the thread's entry", nullptr},
    [STACK_NOT_ASKED_FOR] = {"not_recorded", "recorded without call stacks", nullptr},
    [STACK_PAST_COPY] =
        {"larger_than_copy", "the stack is larger than the copy of it",
         "sear copies 64 KB of it, or 1.5 MB with the rights to use BPF, as root has"},
    [STACK_UNTOUCHED_PAGE] =
        {"untouched_page", "the copy ends at a stack page that was never used",
         "a large, unused local buffer does this; as root, sear reads past it"},
    [STACK_RED_ZONE] = {"red_zone", "the code keeps its frame below the stack pointer",
                        "as root, sear copies that part too"},
    [STACK_ELSEWHERE] = {"another_stack", "the callers are on another stack",
                         "Go's runtime, and signal handlers with their own stack, do this"},
    [STACK_NO_RULE] = {"no_unwind_data", "the code has neither unwind data nor a frame pointer",
                       "install its debug package, or build it with -fasynchronous-unwind-tables"},
    [STACK_BAD_RULE] = {"bad_unwind_data", "the unwind data leads nowhere",
                        "hand-written assembly often describes itself wrongly"},
    [STACK_UNMAPPED] = {"unmapped", "a return address lies outside all known code",
                        "the unwind data is wrong, or the code switches stacks"},
    [STACK_TOO_DEEP] = {"too_deep", "the stack has more than 65,536 frames", nullptr},
    [STACK_NOT_COPIED] = {"not_copied", "the stack was not kept",
                          "if sear fell behind, a lower -F or a larger -m helps"},
    [STACK_CHAIN_ENDS] = {"chain_ends", "the chain of frame pointers or calls ends early",
                          "without --call-graph, sear needs neither"},
    [STACK_UNKNOWN] = {"unknown",
                       "another tool took the stack, and did not say whether it is whole", nullptr},
    [STACK_MARKED_INCOMPLETE] = {"marked", "the stack came marked so", nullptr},
    [STACK_UNSEEN] = {"unseen", "the wait ended before sear could look at it",
                      "with the rights to use BPF, as root has, none is too short"},
    [STACK_OF_RUNNABLE] = {"runnable", "the thread was waiting for a CPU",
                           "its stack can be read only with the rights to use BPF, as root has"},
    [STACK_UNREADABLE] = {"unreadable", "the blocked thread may not be looked at",
                          "see kernel.yama.ptrace_scope, or run sear with sudo"},
    [STACK_LACKS_REGISTER] = {"lacks_register",
                              "the caller is in a register that an ordinary user cannot read",
                              "as root, sear has them all"},
};

char *trust_summary(const Trust *trust, const Totals *totals)
{
    Buffer text = {};
    const char *plural = trust->samples == 1 ? "" : "s";
    if (trust->summed)
        buffer_format(&text, "%s summed stack%s, samples and losses not known",
                      figure_count(trust->samples).text, plural);
    else
        buffer_format(&text,
                      trust->blind ? "%s sample%s, losses not known" : "%s sample%s, %s lost",
                      figure_count(trust->samples).text, plural, figure_count(totals->lost).text);
    if (trust->samples == trust->ends[STACK_NOT_ASKED_FOR])
        buffer_append_string(&text, trust->samples ? ", no call stacks" : "");
    else if (trust->ends[STACK_UNKNOWN])
        buffer_format(&text, ", %s stacks known to be incomplete",
                      figure_count(trust->incomplete).text);
    else
        buffer_format(&text, ", %s whole stacks (%s incomplete)",
                      figure_share(trust->ends[STACK_WHOLE], trust->samples).text,
                      figure_count(trust->incomplete).text);
    return buffer_string(&text);
}

static char *warn_of_few_samples(const Trust *trust)
{
    if (trust->evidence >= ENOUGH_SAMPLES || trust->summed)
        return nullptr;
    if (!trust->samples)
        return string_copy("too few samples to conclude anything: there are none");
    /* The widest 95% interval, which is that of a share of one half. */
    return string_format("too few samples to conclude much: a share may be off by %.0f points; "
                         "run longer, or raise -F",
                         98 / sqrt((double)trust->evidence));
}

static char *warn_of_incomplete_stacks(const Trust *trust)
{
    if (percent(trust->incomplete, trust->samples) < NOTABLE_PERCENT)
        return nullptr;
    int commonest = STACK_PAST_COPY;
    for (int end = STACK_PAST_COPY; end < STACK_END_COUNT; end++)
        commonest =
            end != STACK_UNKNOWN && trust->ends[end] > trust->ends[commonest] ? end : commonest;
    const StackEndText *text = &stack_end_texts[commonest];
    return string_format("%s of stacks are [incomplete], %sbecause %s%s%s",
                         figure_share(trust->incomplete, trust->samples).text,
                         trust->ends[commonest] < trust->incomplete ? "mostly " : "", text->cause,
                         text->cure ? "; " : "", text->cure ? text->cure : "");
}

static char *warn_of_unsampled_time(const Profile *profile, const Trust *all)
{
    const SampledEvent *event = trust_timing_event(profile);
    const Totals *totals = &profile->totals;
    uint64_t used = totals->target_cpu_ns, missed = used - MIN(all->sampled_cpu_ns, used);
    if (!event || totals->lost || used < MEASURABLE_CPU_MS * NS_PER_MS ||
        percent(missed, used) < LARGE_PERCENT / 2.0)
        return nullptr;
    const char *cause = totals->throttles                   ? "the kernel throttled sampling"
                        : event->flags & EVENT_SKIPS_USER   ? "user space is left out"
                        : event->flags & EVENT_SKIPS_KERNEL ? "the kernel is left out, which root "
                                                              "or perf_event_paranoid=1 can sample"
                                                            : "a short-lived thread ends before "
                                                              "its next sample; a higher -F helps";
    return string_format("%s of the %s of CPU time has no samples: %s",
                         figure_share(missed, used).text, figure_duration(used).text, cause);
}

static void add(StringList *warnings, char *warning)
{
    if (warning)
        vector_push(warnings, warning);
}

void trust_warnings(const Profile *profile, const Trust *shown, const Trust *all,
                    StringList *warnings)
{
    const Totals *totals = &profile->totals;
    vector_each(note, &profile->notes)
        if (!note->module && string_equals(profile_string(profile, note->topic), NOTE_WARNING))
            add(warnings, text_printable(profile_string(profile, note->text)));
    if (!totals->is_finished)
        add(warnings, string_format("the recording is cut short: only its first %s can be read",
                                    figure_duration(totals->duration_ns).text));
    if (totals->suspended_ns >= NS_PER_SECOND)
        add(warnings,
            string_format("the machine was suspended for %s, which is left out of all times",
                          figure_duration(totals->suspended_ns).text));
    if (totals->lost)
        add(warnings, string_format("%s of the samples were lost; raise -m, or lower -F",
                                    figure_share(totals->lost, totals->lost + all->samples).text));
    if (totals->throttles)
        add(warnings, string_format("the kernel throttled sampling %s times; lower the rate",
                                    figure_count(totals->throttles).text));
    add(warnings, warn_of_unsampled_time(profile, all));
    add(warnings, warn_of_few_samples(shown));
    add(warnings, warn_of_incomplete_stacks(shown));
    if (percent(shown->guessed, shown->samples) >= NOTABLE_PERCENT)
        add(warnings, string_format("%s of stacks have a step that lacked unwind data or a frame "
                                    "pointer, where the caller "
                                    "is a checked guess",
                                    figure_share(shown->guessed, shown->samples).text));
    if (percent(shown->lacking_script, shown->samples) >= NOTABLE_PERCENT)
        add(warnings, string_format("%s of stacks keep native frames in place of some or all "
                                    "Python frames, as no read of those agreed with the stack",
                                    figure_share(shown->lacking_script, shown->samples).text));
    if (percent(shown->nearby_script, shown->samples) >= LARGE_PERCENT)
        add(warnings, string_format("%s of stacks have the Python frames of a moment close to "
                                    "their sample; as root, sear reads them at its instant",
                                    figure_share(shown->nearby_script, shown->samples).text));
    if (shown->ambiguous)
        add(warnings,
            string_format("%s samples are in generated code whose address has had several "
                          "names; the latest is shown, and a jitdump would tell them apart",
                          figure_count(shown->ambiguous).text));
    if (percent(shown->unnamed, shown->samples) >= LARGE_PERCENT)
        add(warnings, string_format("%s of the samples are in code with no name; sear info says "
                                    "what would name it",
                                    figure_share(shown->unnamed, shown->samples).text));
}
