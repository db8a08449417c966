/* Does sear keep up with a large machine? Samples a command, and then plays those samples back as
 * if 5,000 copies of it ran on 128 CPUs: copied out as from the rings, ordered, unwound, named and
 * written. The first three steps share one thread here, where a recording gives them two.
 * Usage: replay OUTPUT COMMAND... */
#include "base/clock.h"
#include "capture/capture.h"
#include "event/order.h"
#include "kernel/child.h"
#include "recorder/pipeline.h"

enum { CPUS = 128, PROCESSES = 5000, FIRST_PID = 5000000, TICKS = 10000, TICKS_PER_ROUND = 4 };

static void check(Error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        _exit(1);
    }
}

typedef struct Original {
    Batch samples, others;
} Original;

static void keep(void *context, const Event *event)
{
    Original *original = context;
    batch_add(event->kind == EVENT_SAMPLE ? &original->samples : &original->others, event);
}

static void record_original(char **command, Original *original)
{
    Child child;
    sigset_t nothing;
    sigemptyset(&nothing);
    check(child_prepare(&child, command, &nothing, true));
    AUTO(capture_options_deinit) CaptureOptions options = {.target.child = (uint32_t)child.pid};
    AUTO(string_list_deinit) StringList notices = {};
    Capture *capture;
    check(capture_create(&options, &notices, &capture));
    capture_start(capture, (EventSink){keep, original});
    check(child_release(&child));
    while (!child_has_ended(&child))
        capture_deliver(capture);
    capture_destroy(capture);
}

static void start_processes(const Original *original, EventSink sink)
{
    for (uint32_t pid = FIRST_PID; pid < FIRST_PID + PROCESSES; pid++) {
        vector_each(event, &original->others.events) {
            Event copy = **event;
            copy.pid = copy.tid = pid;
            if (copy.kind == EVENT_MAPPING || copy.kind == EVENT_NAME)
                event_sink_send(sink, &copy);
        }
    }
}

/* Each process runs through the original's samples from a point of its own. */
static Event sample_at(const Original *original, uint32_t cpu, uint32_t tick)
{
    uint32_t process = (cpu + tick / 10 * CPUS) % PROCESSES;
    Event event =
        *original->samples.events.items[(process * 97 + tick) % original->samples.events.count];
    event.pid = event.tid = FIRST_PID + process;
    event.time_ns = tick * NS_PER_SECOND / DEFAULT_FREQUENCY_HZ + cpu * 7000;
    event.sample.cpu = cpu;
    return event;
}

static void play(const Original *original, Pipeline *pipeline)
{
    AUTO(order_deinit) Order order = {};
    AUTO(batch_deinit) Batch batch = {.complete_until_ns = UINT64_MAX};
    start_processes(original, pipeline_sink(pipeline));
    for (uint32_t first = 0; first < TICKS; first += TICKS_PER_ROUND) {
        batch_clear(&batch);
        for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
            for (uint32_t tick = first; tick < first + TICKS_PER_ROUND; tick++) {
                Event event = sample_at(original, cpu, tick);
                batch_add(&batch, &event);
            }
        }
        order_feed(&order, &batch, pipeline_sink(pipeline));
        pipeline_hand_over(pipeline);
    }
}

int main(int, char **argv)
{
    Original original = {};
    record_original(argv + 2, &original);
    if (!original.samples.events.count)
        return 1;
    AUTO(output_file_close) OutputFile file;
    check(output_file_open(&file, argv[1], 0600));
    DebugSearch search = {};
    Pipeline *pipeline = pipeline_create(&search, &file);
    pipeline_add_event(pipeline, (SampledEvent){.frequency_hz = DEFAULT_FREQUENCY_HZ}, nullptr);
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    check(pipeline_start(pipeline));
    play(&original, pipeline);
    pipeline_stop(pipeline);
    check(pipeline_finish(pipeline));
    double seconds = (double)(clock_ns(CLOCK_MONOTONIC) - started_ns) / 1e9;
    check(output_file_publish(&file, false));
    printf("samples %d\nsamples_per_second %.0f\n", CPUS * TICKS, CPUS * TICKS / seconds);
    pipeline_destroy(pipeline);
    batch_deinit(&original.samples);
    batch_deinit(&original.others);
    return 0;
}
