/* Where calls come from: BPF where it is permitted, and otherwise the kernel's two tracepoints for
 * them, through perf events. Either way each becomes a sample whose `raw` is a SystemCall. */
#pragma once

#include "recorder/recorder.h"
#include "syscalls/catalog.h"

typedef struct TallyRow {
    TallyKey key;
    CallTally *sums; /* owned; null for a row that counts one errno */
    uint64_t count;
} TallyRow;

typedef struct CallTotals {
    VECTOR(TallyRow) rows;
    uint64_t uncounted; /* calls that are missing from the rows */
} CallTotals;

void call_totals_deinit(CallTotals *totals);

typedef struct CallSource CallSource;

struct CallSource {
    /* Once the recorder has stopped. */
    void (*take_totals)(CallSource *source, CallTotals *totals);
    /* Once the recorder is gone. */
    void (*destroy)(CallSource *source);
};

/* Each adds itself to the recorder's options. `settings` has its rules and choices filled in. */
[[nodiscard]] Error *call_tracer_create(const Catalog *catalog, const CallSettings *settings,
                                        RecorderOptions *recorder, CallSource **source);
[[nodiscard]] Error *call_pairer_create(const Catalog *catalog, const CallSettings *settings,
                                        RecorderOptions *recorder, CallSource **source);

/* With no stack yet. It borrows `call`, which its copies follow. */
Event call_event(const Catalog *catalog, const SystemCall *call, uint16_t event_index);
