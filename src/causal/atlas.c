#include "causal/atlas.h"

#include "base/text.h"
#include "object/demangle.h"
#include "object/plt.h"

enum { BLOCKS_AT_A_TIME = 8 };

/* `first_line` is where its function starts, as far as is known. */
static Place add_site(Atlas *atlas, const SourcePlace *place, const char *name, uint32_t first_line)
{
    AUTO_FREE char *identity =
        string_format("%s\n%s\n%u", atlas->are_lines ? "" : name, place->file ? place->file : "",
                      atlas->are_lines ? place->line : 0);
    uint64_t key = XXH3_64bits(identity, strlen(identity));
    vector_cover(&atlas->sites, 0);
    if (!map_get(&atlas->by_name, key) && 2 * atlas->sites.count < MOST_SITES) {
        AUTO_FREE char *line =
            place->file
                ? string_format("%s:%u", place->file, atlas->are_lines ? place->line : first_line)
                : nullptr;
        map_put(&atlas->by_name, key, PLACE_IS_SITE | 2 * atlas->sites.count);
        vector_push(&atlas->sites,
                    (CodeSite){text_printable(name), line ? text_printable(line) : nullptr});
    }
    return (Place)map_get(&atlas->by_name, key);
}

static uint32_t line_of_start(Program *program, const Symbol *symbol, uint32_t otherwise)
{
    AUTO_VECTOR SourcePlaces places = {};
    if (symbol && program->debug_info)
        debug_info_find(program->debug_info, symbol->start, &places);
    return places.count && vector_last(&places).line ? vector_last(&places).line : otherwise;
}

/* People count it as part of the function that it is written in, if that is where it ended up. */
static bool is_inlined_closure(const Atlas *atlas, const SourcePlace *place, const char *name)
{
    if (atlas->are_lines || !place->file ||
        !(strstr(name, "::{") || string_ends_with(name, "operator()")))
        return false;
    for (const SourcePlace *outer = place + 1; outer <= &vector_last(&atlas->places); outer++)
        if (outer->file && string_equals(outer->file, place->file))
            return true;
    return false;
}

/* The innermost of the calls at an address that is in scope; or 0. */
static Place find_site(Atlas *atlas, Program *program, uint64_t address)
{
    Binary *binary = program->code->binary;
    const Symbol *symbol = symbols_find(binary_symbols(binary), address, 0);
    SourcePlaces *places = &atlas->places;
    places->count = 0;
    if (program_debug_info(program))
        debug_info_find(program->debug_info, address, places);
    if (!places->count && symbol && !plt_stub_at(binary->file, address, &(Stub){}))
        vector_push(places, (SourcePlace){.function = symbol->name});
    vector_each(place, places) {
        bool is_outermost = place == &vector_last(places);
        const char *mangled = place->function          ? place->function
                              : is_outermost && symbol ? symbol->name
                                                       : nullptr;
        if (!mangled || (atlas->are_lines && !place->line))
            continue;
        AUTO_FREE char *name = demangle(mangled, DEMANGLE_NAME);
        if (is_inlined_closure(atlas, place, name))
            continue;
        if (programs_have_source_in_scope(atlas->programs, place->file, name))
            return add_site(atlas, place, name,
                            is_outermost ? line_of_start(program, symbol, place->line)
                                         : place->line);
    }
    return 0;
}

/* A rule's expressions stay in sear's memory, so one that has any is of no use there. */
static Place post_rule(Atlas *atlas, const Rule *rule)
{
    if (!rule || rule->is_entry || rule->switches_stacks || rule->cfa_expression_size)
        return 0;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->recoveries[i].kind >= RECOVER_AT_EXPRESSION)
            return 0;
    if (!map_get(&atlas->rules, (uintptr_t)rule) && atlas->rules.count + 1 < MOST_RULES) {
        memcpy(&atlas->board->rules[atlas->rules.count + 1], rule, rule_size(rule));
        map_put(&atlas->rules, (uintptr_t)rule, atlas->rules.count + 1);
    }
    return (Place)map_get(&atlas->rules, (uintptr_t)rule);
}

static void fill(Atlas *atlas, Block *block)
{
    uint64_t key = block->key, start = (key / MOST_MODULES - 1) * BLOCK_SIZE;
    Program **program = &atlas->modules[key % MOST_MODULES];
    if (!*program) {
        const BoardModule *module = &atlas->board->modules[key % MOST_MODULES];
        AUTO_FREE char *path = allocated(strndup(module->path, sizeof module->path));
        *program = programs_open(atlas->programs, module->pid, path);
    }
    const ElfFile *file = (*program)->code->binary->file;
    bool is_in_scope = programs_have_in_scope(atlas->programs, *program);
    for (uint64_t address = start; file && address < start + BLOCK_SIZE; address++) {
        Place site = is_in_scope ? find_site(atlas, *program, address) : 0;
        block->places[address - start] =
            site ? site
                 : post_rule(
                       atlas,
                       code_map_site((*program)->code, address - elf_file_code_bias(file))->rule);
    }
    Arena used = code_map_retire_sites((*program)->code);
    arena_deinit(&used);
    block->is_ready = true;
}

bool atlas_answer(Atlas *atlas)
{
    for (int turn = 0; turn < BLOCKS_AT_A_TIME; turn++) {
        uint32_t request =
            atlas->answered_count < MOST_BLOCKS ? atlas->board->requests[atlas->answered_count] : 0;
        if (!request)
            return false;
        fill(atlas, &atlas->board->blocks[(request - 1) % MOST_BLOCKS]);
        atlas->answered_count++;
    }
    return true;
}

void atlas_deinit(Atlas *atlas)
{
    vector_each(site, &atlas->sites) {
        free(site->function);
        free(site->line);
    }
    vector_free(&atlas->sites);
    vector_free(&atlas->places);
    map_deinit(&atlas->by_name);
    map_deinit(&atlas->rules);
}
