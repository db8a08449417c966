/* Preloaded into sear, this stands in for a PMU. Each hardware event is logged to ./opened, and
 * replaced by the task clock. That of PMU 4 or 10 runs only on CPU 0 or 1 if FAKE_HYBRID is set.
 * FAKE_COUNTS holds " CONFIG=COUNT" pairs in hexadecimal and decimal, to be read in its place.
 * FAKE_REFUSES refuses them all, and FAKE_NEEDS_LEADER refuses Intel's loads outside a group.
 * FAKE_APPLE is their cores under Linux 6.1: guests must be left out, and no unit can be named. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024, MOST_MEMBERS = 16, HEAD_WORDS = 3, ATOM_TYPE = 10 };

static struct {
    size_t count;
    const char *counts[MOST_MEMBERS];
} groups[MOST_DESCRIPTORS];

static const char *count_for(unsigned long long config)
{
    char key[32];
    snprintf(key, sizeof key, " %llx=", config);
    const char *counts = getenv("FAKE_COUNTS"), *found = counts ? strstr(counts, key) : NULL;
    return found ? found + strlen(key) : NULL;
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall"), words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_perf_event_open)
        return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);

    struct perf_event_attr attr = *(struct perf_event_attr *)words[0];
    int cpu = (int)words[2], leader = (int)words[3];
    const char *count = NULL;
    if (attr.type != PERF_TYPE_SOFTWARE) {
        if (getenv("FAKE_APPLE") && (attr.config >> 32 || !attr.exclude_guest))
            return errno = attr.config >> 32 ? ENOENT : EOPNOTSUPP, -1;
        FILE *log = fopen("opened", "a");
        fprintf(log, "%u %llx %d %d\n", attr.type, attr.config, leader >= 0, (int)words[1]);
        fclose(log);
        FILE *details = fopen("sampled", "a");
        fprintf(details, "%llx %llx %d %llx\n", attr.config, attr.config1, (int)attr.precise_ip,
                attr.sample_type);
        fclose(details);
        if (getenv("FAKE_REFUSES") ||
            (getenv("FAKE_NEEDS_LEADER") && attr.config == 0x1cd && leader < 0))
            return errno = getenv("FAKE_REFUSES") ? EOPNOTSUPP : ENODATA, -1;
        count = count_for(attr.config);
        if (getenv("FAKE_HYBRID") && !(getenv("FAKE_APPLE") && cpu >= 0))
            cpu = (attr.type ? attr.type : attr.config >> 32) == ATOM_TYPE;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_TASK_CLOCK;
        attr.config1 = attr.precise_ip = 0;
        if ((int)words[1] < 0) /* Only sear itself is ever really counted. */
            words[1] = 0, cpu = -1;
    }
    long descriptor = real(number, &attr, words[1], cpu, leader, words[4]);
    if (descriptor >= 0) {
        groups[descriptor].count = 0;
        __typeof__(*groups) *group = &groups[leader < 0 ? descriptor : leader];
        group->counts[group->count++] = count;
    }
    return descriptor;
}

ssize_t read(int descriptor, void *buffer, size_t size)
{
    ssize_t got = syscall(SYS_read, descriptor, buffer, size);
    unsigned long long *words = buffer;
    size_t count = descriptor < MOST_DESCRIPTORS ? groups[descriptor].count : 0;
    for (size_t i = 0; i < count && got == (ssize_t)((HEAD_WORDS + count) * sizeof *words); i++)
        if (groups[descriptor].counts[i])
            words[HEAD_WORDS + i] = strtoull(groups[descriptor].counts[i], NULL, 10);
    return got;
}
