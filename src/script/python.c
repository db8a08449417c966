/* Recognises CPython by what it exports, which even a stripped build must. */
#include "script/python_lines.h"
#include "script/python_names.h"

#include <pthread.h>

typedef struct Version {
    unsigned minor;
    Dialect dialect;
    bool has_debug_offsets; /* Then `at` says where in _Py_DebugOffsets each offset is stated. */
    PythonLayout layout;
} Version;

/* clang-format off */
static const Version versions[] = {
    /*      runtime    interpreter   thread                frame                 code                       text */
    {9, {python_line_in_3_9, python_qualify}, false,
     {.at = {32, 352,  0, 8, 0,      8, 16, 176, 24,       24, 32, 104, 0,       112, 104, 120, 40, 48,     48},
      .instruction_unit = 1, .wide_text_extra = 24}},
    {10, {python_line_in_3_10, python_qualify}, false,
     {.at = {32, 352,  0, 8, 0,      8, 16, 176, 24,       24, 32, 96, 0,        112, 104, 120, 40, 48,     48},
      .instruction_unit = 2, .wide_text_extra = 24}},
    {11, {python_line_since_3_11, nullptr}, false,
     {.at = {40, 360,  0, 16, 0,     8, 16, 152, 56,       48, 32, 56, 0,        128, 112, 136, 72, 184,    48},
      .has_c_frames = true, .c_frame_current = 8, .c_frame_previous = 16, .frame_is_entry = 68,
      .frame_stack_top = 64, .wide_text_extra = 24}},
    {12, {python_line_since_3_11, nullptr}, false,
     {.at = {40, 0,    0, 72, 384,   8, 16, 136, 56,       8, 0, 56, 70,         128, 112, 136, 68, 192,    40},
      .has_c_frames = true, .frame_stack_top = 64, .wide_text_extra = 16}},
    {13, {python_line_since_3_11, nullptr}, true,
     {.at = {40, 0,    64, 72, 112,  168, 176, 192, 184,   232, 240, 248, 264,   296, 280, 304, 312, 344,   560},
      .frame_stack_top = 64, .wide_text_extra = 16}},
    {14, {python_line_since_3_11, nullptr}, true,
     {.at = {40, 0,    64, 72, 120,  192, 200, 216, 208,   256, 264, 272, 288,   336, 320, 344, 352, 384,   640},
      .wide_text_extra = 16}},
    {15, {python_line_since_3_11, nullptr}, true,
     {.at = {40, 0,    64, 72, 120,  192, 200, 240, 208,   320, 328, 336, 352,   400, 384, 408, 416, 448,   736},
      .has_base_frame = true, .wide_text_extra = 16}},
};
/* clang-format on */

typedef struct Exports {
    GElf_Sym runtime, code_type, loop, version, since_3_9, since_3_10;
} Exports;

static Exports find_exports(const ElfFile *file)
{
    Exports found = {};
    const struct {
        const char *name;
        GElf_Sym *symbol;
    } wanted[] = {{"_PyRuntime", &found.runtime},
                  {"PyCode_Type", &found.code_type},
                  {"_PyEval_EvalFrameDefault", &found.loop},
                  {"Py_Version", &found.version},
                  {"PyCMethod_New", &found.since_3_9},
                  {"Py_NewRef", &found.since_3_10}};
    Section *section = elf_file_section(file, ".dynsym");
    section = section ? section : elf_file_section(file, ".symtab");
    if (!section)
        return found;
    SymbolTable table = symbol_table_of(file, section);
    if (!table.names.size ||
        !memmem(table.names.data, table.names.size, "PyCode_Type", sizeof "PyCode_Type"))
        return found;
    GElf_Sym symbol;
    for (size_t i = 1; symbol_table_get(&table, i, &symbol); i++)
        array_each(one, wanted)
            if (symbol.st_shndx != SHN_UNDEF &&
                string_equals(bytes_string_at(table.names, symbol.st_name), one->name))
                *one->symbol = symbol;
    return found;
}

static uint64_t word_at(Bytes bytes, uint64_t offset)
{
    Cursor cursor = cursor_at(bytes, offset);
    return cursor_u64(&cursor);
}

static Error *use_debug_offsets(Bytes stated, PythonOffsets *at)
{
    enum { IS_FREE_THREADED = 16 };
    if (!bytes_start_with(stated, BYTES("xdebugpy")))
        return error_new("it lacks its debug offsets");
    if (word_at(stated, IS_FREE_THREADED))
        return error_new("it is a free-threaded build");
    uint16_t offsets[sizeof *at / sizeof(uint16_t)];
    memcpy(offsets, at, sizeof offsets);
    array_each(offset, offsets)
        *offset = *offset ? (uint16_t)word_at(stated, *offset) : 0;
    memcpy(at, offsets, sizeof offsets);
    return nullptr;
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* On x86-64, compilers move the loop's rare paths far away, where a stripped build has no name for
 * them. That is where most conditional jumps that leave the loop go. */
static uint64_t find_cold_part(CodeMap *code, const GElf_Sym *loop)
{
    enum { JUMP_SIZE = 6, FEWEST_JUMPS = 16 };
    const ElfFile *file = code->binary->file;
    const Section *text = elf_file_section_at(file, loop->st_value);
    Bytes bytes = bytes_slice(elf_file_bytes_at(file, loop->st_value), 0, loop->st_size);
    AUTO_VECTOR VECTOR(uint64_t) targets = {};
    for (size_t at = 0; text && code->arch == &arch_x86_64 && at + JUMP_SIZE <= bytes.size; at++) {
        if (bytes.data[at] != 0x0f || bytes.data[at + 1] >> 4 != 8)
            continue;
        Cursor distance = cursor_at(bytes, at + 2);
        uint64_t target = loop->st_value + at + JUMP_SIZE + (uint64_t)cursor_signed(&distance, 4);
        const Section *section = elf_file_section_at(file, target);
        if (target - loop->st_value >= loop->st_size && section &&
            section->header.sh_flags & SHF_EXECINSTR)
            vector_push(&targets, target);
    }
    if (targets.count < FEWEST_JUMPS)
        return 0;
    vector_sort(&targets, by_value);
    return code_map_site(code, targets.items[targets.count / 2] - elf_file_code_bias(file))
        ->function_start;
}

static void relocate(Interpreter *interpreter, uint64_t bias)
{
    interpreter->python.runtime += bias;
    interpreter->python.code_type += bias;
}

/* Since 3.13, a frame is slipped under __init__ to check what it returns. */
static bool is_shim(const char *name, const char *file)
{
    return string_equals(name, "__init__") && string_equals(file, name);
}

static Error *find_version(const ElfFile *file, const Exports *exports, const Version **version)
{
    uint64_t number = word_at(elf_file_bytes_at(file, exports->version.st_value), 0);
    unsigned minor = exports->version.st_value      ? number >> 16 & 0xff
                     : exports->since_3_10.st_value ? 10
                     : exports->since_3_9.st_value  ? 9
                                                    : 0;
    if (elf_file_word_size(file) != sizeof(uint64_t))
        return error_new("it is a 32-bit build");
    for (*version = versions; *version < versions + LENGTH(versions); ++*version)
        if ((*version)->minor == minor && exports->runtime.st_value && exports->loop.st_value)
            return nullptr;
    AUTO_FREE char *name = minor ? string_format("3.%u", minor) : string_copy("older");
    return error_new("sear knows CPython 3.%u to 3.%u, and it is %s", versions[0].minor,
                     versions[LENGTH(versions) - 1].minor, name);
}

Error *python_recognise(CodeMap *code, Engine *engine)
{
    const ElfFile *file = code->binary->file;
    bool is_named = strcasestr(basename(code->binary->path), "python") != nullptr;
    /* Searching every library's symbols would slow the start of every recording. */
    if (!is_named && !elf_file_segment(file, PT_INTERP) && file->header.e_type != ET_EXEC)
        return nullptr;
    Exports exports = find_exports(file);
    if (!exports.code_type.st_value || (!exports.loop.st_value && !is_named))
        return nullptr;
    const Version *version = nullptr;
    Error *error = find_version(file, &exports, &version);
    PythonLayout layout = error ? (PythonLayout){} : version->layout;
    if (!error && version->has_debug_offsets)
        error = use_debug_offsets(elf_file_bytes_at(file, exports.runtime.st_value), &layout.at);
    if (error)
        return error_prefix(error, "Python frames are not shown for %s", code->binary->path);
    layout.runtime = exports.runtime.st_value;
    layout.code_type = exports.code_type.st_value;
    unsigned last = MAX(MAX(layout.at.frame_instruction, layout.at.frame_owner), 64U);
    layout.frame_size = (uint8_t)(last / 8 * 8 + 8);
    *engine = (Engine){code->binary,
                       {layout},
                       {exports.loop.st_value, find_cold_part(code, &exports.loop)},
                       .is_embedded = !is_named,
                       .lock_size = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)),
                       .relocate = relocate,
                       .dialect = &version->dialect,
                       .is_shim = is_shim};
    return nullptr;
}
