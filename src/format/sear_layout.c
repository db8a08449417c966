#include "format/sear_layout.h"

#define TABLE(field, type) offsetof(Profile, field), sizeof(type)
#define FIELD(type, field) offsetof(type, field), sizeof(((type *)0)->field)
#define NUMBER(type, field, coding) {FIELD(type, field), CODING_##coding, SECTION_NONE}
#define ID(type, field, table) {FIELD(type, field), CODING_RISING, SECTION_##table}

/* clang-format off */
const TableLayout sear_tables[SECTION_KIND_COUNT] = {
    [SECTION_STRINGS] = {.profile_offset = offsetof(Profile, strings)},
    [SECTION_EVENTS] = {TABLE(events, SampledEvent), {
        ID(SampledEvent, name, STRINGS), NUMBER(SampledEvent, unit, PLAIN),
        NUMBER(SampledEvent, flags, PLAIN), NUMBER(SampledEvent, frequency_hz, PLAIN),
        NUMBER(SampledEvent, period, PLAIN), NUMBER(SampledEvent, decimal_places, PLAIN)}},
    [SECTION_MODULES] = {TABLE(modules, Module), {
        ID(Module, path, STRINGS), ID(Module, build_id, STRINGS), NUMBER(Module, kind, PLAIN),
        NUMBER(Module, flags, PLAIN), NUMBER(Module, bias, PLAIN),
        NUMBER(Module, code_hash, PLAIN)}},
    [SECTION_NOTES] = {TABLE(notes, Note), {
        ID(Note, module, MODULES), ID(Note, topic, STRINGS), ID(Note, text, STRINGS)}},
    [SECTION_FUNCTIONS] = {TABLE(functions, Function), {
        ID(Function, symbol, STRINGS), ID(Function, module, MODULES),
        NUMBER(Function, start, DELTA)}},
    [SECTION_LOCATIONS] = {TABLE(locations, Location), {
        ID(Location, function, FUNCTIONS), ID(Location, file, STRINGS),
        NUMBER(Location, line, PLAIN), ID(Location, inlined_into, LOCATIONS)}},
    [SECTION_FRAMES] = {TABLE(frames, Frame), {
        ID(Frame, location, LOCATIONS), NUMBER(Frame, address, IN_FUNCTION)}},
    [SECTION_RENAMES] = {TABLE(renames, Rename), {
        ID(Rename, frame, FRAMES), ID(Rename, location, LOCATIONS)}},
    [SECTION_STACKS] = {TABLE(stacks, Stack), {
        ID(Stack, caller, STACKS), ID(Stack, frame, FRAMES)}},
    [SECTION_LABELS] = {TABLE(labels, Label), {
        ID(Label, previous, LABELS), ID(Label, name, STRINGS), NUMBER(Label, kind, PLAIN),
        NUMBER(Label, number, PLAIN), ID(Label, text, STRINGS)}},
    [SECTION_BRANCHES] = {TABLE(branches, Branch), {
        ID(Branch, previous, BRANCHES), ID(Branch, from, FRAMES), ID(Branch, to, FRAMES),
        NUMBER(Branch, cycles, PLAIN), NUMBER(Branch, flags, PLAIN)}},
    [SECTION_THREADS] = {TABLE(threads, Thread), {
        NUMBER(Thread, pid, DELTA), NUMBER(Thread, tid, DELTA), ID(Thread, name, STRINGS)}},
    [SECTION_CODE] = {TABLE(code, KeptCode), {
        ID(KeptCode, function, FUNCTIONS), ID(KeptCode, hex, STRINGS),
        NUMBER(KeptCode, start, DELTA)}},
    [SECTION_MEASURES] = {TABLE(measures, ThreadMeasure), {
        ID(ThreadMeasure, thread, THREADS), NUMBER(ThreadMeasure, measure, DELTA),
        NUMBER(ThreadMeasure, value, PLAIN)}},
    [SECTION_SAMPLES] = {TABLE(samples, Sample), {
        NUMBER(Sample, time_ns, DELTA), NUMBER(Sample, period, DELTA), ID(Sample, stack, STACKS),
        ID(Sample, thread, THREADS), NUMBER(Sample, cpu, PLAIN), ID(Sample, event, EVENTS),
        NUMBER(Sample, end, PLAIN), NUMBER(Sample, flags, PLAIN), ID(Sample, labels, LABELS),
        ID(Sample, branches, BRANCHES)}},
};
/* clang-format on */

uint64_t coder_encode(Coder *coder, const void *row, uint64_t value)
{
    uint64_t rise = value - coder->memory;
    switch (coder->coding) {
    case CODING_DELTA:
        coder->memory = value;
        return rise << 1 ^ -(rise >> 63);
    case CODING_RISING:
        if (value <= coder->memory)
            return value << 1;
        coder->memory = value;
        return (rise << 1) - 1;
    case CODING_IN_FUNCTION:
        return value - coder_frame_base(coder, row);
    default:
        return value;
    }
}
