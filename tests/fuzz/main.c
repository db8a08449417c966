#include "fuzz.h"

#include "base/hash_seed.h"

#include <locale.h>
#include <sys/mman.h>

static const struct {
    const char *name;
    FuzzTarget *run;
} targets[] = {
    {"sear", fuzz_sear},     {"perf_data", fuzz_perf_data},
    {"script", fuzz_script}, {"folded", fuzz_folded},
    {"pprof", fuzz_pprof},   {"unwind", fuzz_unwind},
    {"jit", fuzz_jit},       {"coz", fuzz_coz},
    {"events", fuzz_events}, {"bpf", fuzz_bpf},
};

static FuzzTarget *chosen;
static FILE *sink;
static int file;

int fuzz_file(Bytes bytes)
{
    if (ftruncate(file, (off_t)bytes.size) != 0 ||
        pwrite(file, bytes.data, bytes.size, 0) != (ssize_t)bytes.size ||
        lseek(file, 0, SEEK_SET) != 0)
        abort();
    return file;
}

char *fuzz_text(Bytes bytes)
{
    return allocated(strndup((const char *)bytes.data, bytes.size));
}

bool fuzz_succeeds(Error *error)
{
    bool succeeded = !error;
    error_destroy(error);
    return succeeded;
}

FILE *fuzz_sink()
{
    return sink;
}

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *, char ***)
{
    const char *name = getenv("SEAR_FUZZ");
    array_each(target, targets)
        if (name && string_equals(name, target->name))
            chosen = target->run;
    if (!chosen) {
        fputs("Set SEAR_FUZZ to one of:", stderr);
        array_each(target, targets)
            fprintf(stderr, " %s", target->name);
        fputs("\n", stderr);
        exit(2);
    }
    hash_seed = 1; /* so that a run can be repeated */
    setlocale(LC_CTYPE, "C.UTF-8");
    sink = allocated(fopen("/dev/null", "we"));
    file = memfd_create("input", MFD_CLOEXEC);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen((Bytes){data, size});
    return 0;
}
