/* The one model of a recording. Every view and every file format is written against it.
 *
 *     Sample -> Stack -> Frame -> Location -> Function -> Module
 *                 ^caller           ^inlined_into
 *
 * Tables only grow, and a row refers only to rows made before it. Row 0 of each interned table is
 * zeroed and stands for "none". Strings are raw bytes: see profile/names.h before showing one. */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "kernel/event_spec.h"
#include "object/binary.h"
#include "unwind/stack_end.h"

typedef uint32_t ModuleId, FunctionId, LocationId, FrameId, StackId, ThreadId, LabelId, BranchId;

enum {
    MODULE_HAS_SYMBOLS = 1,
    MODULE_HAS_LINES = 2,
    MODULE_HAS_FINAL_NAMES = 4,  /* they came as text, ready to show, and addresses mean little */
    MODULE_HAS_FILE_OFFSETS = 8, /* in place of ELF addresses, since the file was not there */
};

typedef struct Module {
    StringId path, build_id;
    uint32_t kind; /* a BinaryKind */
    uint32_t flags;
    uint64_t bias; /* an ELF address in its code less the file offset; for a kernel, its _text */
    uint64_t code_hash; /* of a file that has no build ID */
} Module;

typedef struct Function {
    uint64_t start;  /* an ELF address; 0 for an inlined function, or where it is not known */
    StringId symbol; /* still mangled; none for code with no name */
    ModuleId module;
} Function;

typedef struct Location {
    FunctionId function;
    StringId file;
    uint32_t line;
    LocationId inlined_into; /* the call that this code was inlined at */
} Location;

typedef struct Frame {
    uint64_t address; /* an ELF address; in a caller, the last byte of the call */
    LocationId location;
    uint32_t unused;
} Frame;

typedef struct Stack {
    StackId caller;
    FrameId frame;
} Stack;

constexpr uint32_t UNKNOWN_ID = UINT32_MAX;

/* A thread that renames itself is a new row. */
typedef struct Thread {
    uint32_t pid, tid;
    StringId name;
} Thread;

/* One of a sample's named values, such as a tracepoint's field. They form a chain, as stacks do. */
typedef struct Label {
    uint64_t number;
    StringId name, text;
    uint32_t kind; /* a ValueKind */
    LabelId previous;
} Label;

enum { BRANCH_MISPREDICTED = 1, BRANCH_PREDICTED = 2 };

/* A jump that was taken shortly before a sample. */
typedef struct Branch {
    FrameId from, to;
    BranchId previous;
    uint16_t cycles, flags;
} Branch;

/* A frame that got its name after it was made. */
typedef struct Rename {
    FrameId frame;
    LocationId location;
} Rename;

enum {
    SAMPLE_GUESSED = 1,
    SAMPLE_AMBIGUOUS = 2,
    SAMPLE_DERIVED = 4,       /* another event's value, from the same record as the sample before */
    SAMPLE_HAS_SCRIPT = 8,    /* it has an interpreter's frames */
    SAMPLE_LACKS_SCRIPT = 16, /* it should have some, or more */
    SAMPLE_SCRIPT_NEARBY = 32, /* they are those of a moment close by */
};

typedef struct Sample {
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t period;  /* in its event's unit */
    StackId stack;
    ThreadId thread;
    uint32_t cpu;
    uint16_t event;
    uint8_t end; /* a StackEnd */
    uint8_t flags;
    LabelId labels;
    BranchId branches;
} Sample;

typedef enum Unit { UNIT_EVENTS, UNIT_NANOSECONDS, UNIT_BYTES } Unit;

enum {
    EVENT_SKIPS_KERNEL = 1,
    EVENT_SKIPS_USER = 2,
    EVENT_FOLLOWS_CPU_TIME = 4,
    EVENT_IS_SUMMED = 8,            /* each of its "samples" is the sum of many, with no time */
    EVENT_HIDES_LOSSES = 16,        /* its format does not say what was lost */
    EVENT_HOLDS_WAITS = 32,         /* see profile/waits.h */
    EVENT_SPANS_TIME = 64,          /* each sample lasts for its period, from its time on */
    EVENT_ESTIMATES_ACCESSES = 128, /* see resolve/stalls.h */
};

enum { MOST_DECIMAL_PLACES = 9 };

#define PERF_WAITS_EVENT "offcpu-time" /* of perf record --off-cpu */

typedef struct SampledEvent {
    StringId name;
    uint32_t unit, flags;
    uint32_t decimal_places; /* by which its periods are scaled up */
    uint64_t frequency_hz;   /* one of these two is 0 */
    uint64_t period;
} SampledEvent;

enum {
    MEASURE_RUNNING_NS,
    MEASURE_RUNNABLE_NS,
    MEASURE_BLOCKED_NS,
    MEASURE_WAKEUPS,
    MEASURE_LONGEST_DELAY_NS,
    MEASURE_FIRST_DELAYS = 32, /* a count for each bucket of event/thread_clock.h */
};

/* An exact figure for a thread's whole life. */
typedef struct ThreadMeasure {
    ThreadId thread;
    uint32_t measure;
    uint64_t value;
} ThreadMeasure;

/* A function's machine code. Generated code has a row for each time that it was compiled. */
typedef struct KeptCode {
    FunctionId function;
    StringId hex;
    uint64_t start;
} KeptCode;

/* Facts in words: about the recording if there is no module, or about what a module lacks. */
typedef struct Note {
    ModuleId module;
    StringId topic, text;
} Note;

#define NOTE_WARNING "warning"
#define NOTE_PROBLEM "problem"
#define NOTE_SEARCHED "searched"

typedef struct Totals {
    uint64_t started_unix_ns, duration_ns;
    uint64_t lost, throttles;
    uint64_t target_cpu_ns, recorder_cpu_ns; /* 0 until it is finished */
    uint64_t is_finished;
    uint64_t suspended_ns; /* while the machine slept, which sample times leave out */
} Totals;

typedef struct Profile {
    StringPool strings;
    INTERNED(Module) modules;
    INTERNED(Function) functions;
    INTERNED(Location) locations;
    INTERNED(Frame) frames;
    INTERNED(Stack) stacks;
    INTERNED(Thread) threads;
    INTERNED(Label) labels;
    INTERNED(Branch) branches;
    VECTOR(Rename) renames; /* already applied to `frames` */
    VECTOR(SampledEvent) events;
    VECTOR(Sample) samples;
    VECTOR(ThreadMeasure) measures;
    VECTOR(KeptCode) code;
    VECTOR(Note) notes;
    Totals totals;
} Profile;

void profile_init(Profile *profile);
void profile_deinit(Profile *profile);

/* Empties the tables that only samples refer to: stacks, labels and branches. */
void profile_clear_chains(Profile *profile);

/* The event with the same name and unit; it is added if there is none. */
uint16_t profile_event(Profile *profile, SampledEvent event);

SampledEvent sampled_event_of(Profile *profile, const char *name,
                              const struct perf_event_attr *attr);

void profile_rename(Profile *profile, FrameId frame, LocationId location);

/* Adds to a chain of labels. */
LabelId profile_text_label(Profile *profile, const char *name, const char *text, LabelId previous);

/* Null if the chain has none of that name. */
const Label *profile_find_label(const Profile *profile, LabelId last, const char *name);

/* Does nothing for no bytes. */
void profile_keep_code(Profile *profile, FunctionId function, uint64_t start, Bytes code);

/* By time. */
void profile_sort_samples(Profile *profile);

void profile_add_note(Profile *profile, ModuleId module, const char *topic, const char *text);

/* A note about the whole recording, or "". */
const char *profile_note(const Profile *profile, const char *topic);

static inline double event_value(const SampledEvent *event, uint64_t period)
{
    double value = (double)period;
    for (uint32_t place = 0; place < MIN(event->decimal_places, MOST_DECIMAL_PLACES); place++)
        value /= 10;
    return value;
}

/* Gives a weight more decimal places, if `to` is more. False if it no longer fits. */
static inline bool period_widen(uint64_t *period, unsigned from, unsigned to)
{
    for (; from < MIN(to, MOST_DECIMAL_PLACES); from++)
        if (ckd_mul(period, *period, 10))
            return false;
    return true;
}

/* The same for an event and all its samples. */
bool profile_widen_event(Profile *profile, size_t event, unsigned places);

/* A sum of its periods, in its unit if it has one. */
Figure event_figure(const SampledEvent *event, uint64_t period);

static inline StringId profile_intern(Profile *profile, const char *text)
{
    return text ? string_pool_intern(&profile->strings, text) : 0;
}

static inline const char *profile_string(const Profile *profile, StringId id)
{
    return profile->strings.items[id];
}

static inline const Frame *profile_top_frame(const Profile *profile, StackId stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

static inline FunctionId profile_top_function(const Profile *profile, StackId stack)
{
    return profile->locations.items[profile_top_frame(profile, stack)->location].function;
}

/* A new array, by sample. A loop that does only this waits for many samples' memory at once. */
FunctionId *profile_top_functions(const Profile *profile);

static inline const Function *profile_function_at(const Profile *profile, LocationId location)
{
    return &profile->functions.items[profile->locations.items[location].function];
}

/* The location in the real function, outside all inlining. */
static inline LocationId profile_outermost(const Profile *profile, LocationId location)
{
    while (profile->locations.items[location].inlined_into)
        location = profile->locations.items[location].inlined_into;
    return location;
}
