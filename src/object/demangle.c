#include "object/demangle.h"

#include "base/buffer.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back-references let a short symbol expand without bound, and the parser recurses on its input. */
enum { LONGEST_SYMBOL = 8192, LONGEST_NAME = 16384 };

typedef struct Output {
    Buffer text;
    jmp_buf when_full;
} Output;

static void collect(const char *piece, size_t length, void *context)
{
    Output *output = context;
    buffer_append(&output->text, piece, length);
    if (output->text.count > LONGEST_NAME)
        longjmp(output->when_full, 1);
}

static bool run_demanglers(const char *symbol, DemangleDetail detail, Output *output)
{
    if (setjmp(output->when_full)) {
        buffer_append_string(&output->text, "...");
        return true;
    }
    /* Rust's older scheme is also valid C++, told apart by its hash. So Rust goes first. */
    if (rust_demangle_callback(symbol, 0, collect, output))
        return true;
    output->text.count = 0;
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    if (detail == DEMANGLE_SIGNATURE)
        options |= DMGL_PARAMS | DMGL_RET_DROP;
    return cplus_demangle_v3_callback(symbol, options, collect, output);
}

/* Where the mangled part ends. Rust's older scheme has dots inside, ahead of its hash. */
static size_t mangled_length(const char *symbol)
{
    const size_t hash_length = strlen("17h0123456789abcdefE");
    for (const char *hash = symbol; (hash = strstr(hash, "17h")); hash++)
        if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[hash_length - 1] == 'E')
            return (size_t)(hash - symbol) + hash_length;
    return strcspn(symbol, ".@");
}

static char *without_unique_suffixes(char *name)
{
    static const char *const markers[] = {".llvm.", ".lto_priv.", ".__uniq."};
    array_each(marker, markers) {
        char *at = strstr(name, *marker);
        if (!at)
            continue;
        char *rest = at + strlen(*marker);
        rest += strspn(rest, "0123456789ABCDEF");
        memmove(at, rest, strlen(rest) + 1);
    }
    return name;
}

char *demangle(const char *symbol, DemangleDetail detail)
{
    if (!string_starts_with(symbol, "_Z") && !string_starts_with(symbol, "_R"))
        return without_unique_suffixes(string_copy(symbol));
    size_t length = mangled_length(symbol);
    AUTO_FREE char *mangled = allocated(strndup(symbol, length));
    Output output;
    output.text = (Buffer){};
    if (length > LONGEST_SYMBOL || !run_demanglers(mangled, detail, &output))
        output.text.count = length = 0;
    buffer_append_string(&output.text, symbol + length);
    return without_unique_suffixes(buffer_string(&output.text));
}
