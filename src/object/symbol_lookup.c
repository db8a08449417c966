#include "object/symbol_lookup.h"

#include "kernel/bpf_object.h"

alignas(8) static const uint8_t bpf_image[] = {
#embed "symbol_lookup.bpf.elf"
};

struct SymbolLookup {
    struct bpf_object *object;
    int program, answer_map;
    char *answer;
    KernelSymbol symbol;
};

SymbolLookup *symbol_lookup_create()
{
    struct bpf_object *object =
        bpf_is_permitted() ? bpf_open_embedded(ARRAY_BYTES(bpf_image)) : nullptr;
    if (!object || bpf_object__load(object) != 0) {
        bpf_object__close(object);
        return nullptr;
    }
    const struct bpf_map *answer = bpf_object__find_map_by_name(object, "answer");
    SymbolLookup *lookup = NEW(SymbolLookup);
    *lookup =
        (SymbolLookup){object, bpf_program__fd(bpf_object__next_program(object, nullptr)),
                       bpf_map__fd(answer), .answer = NEW_ARRAY(char, bpf_map__value_size(answer))};
    return lookup;
}

void symbol_lookup_destroy(SymbolLookup *lookup)
{
    if (!lookup)
        return;
    bpf_object__close(lookup->object);
    free(lookup->answer);
    free(lookup);
}

/* The answer is "NAME+0xOFFSET/0xSIZE", and then " [MODULE]" if it is in one. */
const KernelSymbol *symbol_lookup_find(SymbolLookup *lookup, uint64_t address)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    if (bpf_prog_test_run_opts(lookup->program, &run) != 0 || !run.retval ||
        bpf_map_lookup_elem(lookup->answer_map, &(uint32_t){}, lookup->answer) != 0)
        return nullptr;
    char *rest = lookup->answer;
    const char *name = strsep(&rest, "+");
    if (!rest)
        return nullptr;
    const char *module =
        string_starts_with(name, "bpf_prog_") && strspn(name + 9, "0123456789abcdef") == 16
            ? "[bpf]"
            : strchr(rest, '[');
    lookup->symbol = (KernelSymbol){address - strtoull(rest, nullptr, 16), name, module};
    return &lookup->symbol;
}
