#include "resolve/script_codes.h"

#include "base/intern.h"

enum { LARGEST_TOTAL = 256 << 20 };
enum { TEXT_NAME, TEXT_FILE, TEXT_LINES };

struct ScriptFunction {
    const Dialect *dialect;
    const char *name;
    Binary *file;
    Bytes lines;
    uint32_t first_line;
    Map sites; /* by offset */
};

void script_codes_deinit(ScriptCodes *codes)
{
    map_each(entry, &codes->functions)
        map_deinit(&((ScriptFunction *)entry->pointer)->sites);
    map_each(entry, &codes->files)
        binary_destroy(entry->pointer);
    map_deinit(&codes->functions);
    map_deinit(&codes->files);
    arena_deinit(&codes->memory);
    array_each(text, codes->texts)
        vector_free(text);
}

void script_codes_unload(const ScriptCodes *codes, LoadedCodes *loaded)
{
    map_each(entry, &loaded->by_key)
        interpreters_forget_code(codes->interpreters, entry->key);
    map_deinit(&loaded->by_key);
    arena_deinit(&loaded->memory);
}

static void append_utf8(Buffer *text, Bytes characters, size_t width)
{
    enum { FIRST_ESCAPED_BYTE = 0xdc80 }; /* how Python holds a path that is not UTF-8 */
    for (Cursor cursor = cursor_over(characters); width && width <= 4 && cursor.left;) {
        uint32_t character = (uint32_t)cursor_unsigned(&cursor, width) & 0x1fffff;
        unsigned extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
        if (!extra || character - FIRST_ESCAPED_BYTE < 0x80) {
            vector_push(text, (uint8_t)character);
            continue;
        }
        vector_push(text, (uint8_t)(0xff80 >> extra | character >> 6 * extra));
        while (extra--)
            vector_push(text, (uint8_t)(0x80 | (character >> 6 * extra & 63)));
    }
}

static Binary *file_named(ScriptCodes *codes, int root, const char *path)
{
    uint64_t key = XXH3_64bits_withSeed(path, strlen(path), (uint64_t)root);
    if (!map_get(&codes->files, key))
        map_put_pointer(&codes->files, key,
                        binary_create(BINARY_SCRIPT, path, root, nullptr, nullptr, nullptr));
    return map_get_pointer(&codes->files, key);
}

/* Processes that run the same function share it. Null if there is no room for more. */
static ScriptFunction *function_described(ScriptCodes *codes, const Engine *engine,
                                          uint32_t first_line)
{
    uint64_t key = (uintptr_t)engine->dialect + first_line;
    size_t size = sizeof(ScriptFunction) + sizeof(Binary);
    array_each(text, codes->texts) {
        key = XXH3_64bits_withSeed(buffer_string(text), text->count, key);
        size += text->count;
    }
    ScriptFunction *function = map_get_pointer(&codes->functions, key);
    if (function || codes->size > LARGEST_TOTAL)
        return function;
    codes->size += size;
    Buffer *name = &codes->texts[TEXT_NAME], *lines = &codes->texts[TEXT_LINES];
    function = arena_allocate(&codes->memory, sizeof *function);
    *function = (ScriptFunction){
        engine->dialect,
        arena_string(&codes->memory, buffer_string(name), name->count),
        file_named(codes, engine->binary->root, buffer_string(&codes->texts[TEXT_FILE])),
        {arena_copy(&codes->memory, lines->items, lines->count), lines->count},
        .first_line = first_line};
    map_put_pointer(&codes->functions, key, function);
    return function;
}

static void learn(ScriptCodes *codes, LoadedCodes *loaded, const Engine *engine,
                  const ScriptCode *described)
{
    if (!map_get(&loaded->by_key, described->key)) {
        const char *name = buffer_string(&codes->texts[TEXT_NAME]);
        LoadedCode code = {nullptr, described->bytecode, described->bytecode_size};
        if (!*name || (!engine->is_shim(name, buffer_string(&codes->texts[TEXT_FILE])) &&
                       !(code.function = function_described(codes, engine, described->first_line))))
            return;
        map_put_pointer(&loaded->by_key, described->key,
                        arena_copy(&loaded->memory, &code, sizeof code));
    }
    interpreters_know_code(codes->interpreters, described->key);
}

typedef struct Decoding {
    ScriptCodes *codes;
    LoadedCodes *loaded;
    const Engine *engine;
    Reading *reading;
    ScriptCode described;
    unsigned parts; /* a bit for each kind of record that has come with it */
    bool is_broken;
} Decoding;

static void take_frame(Decoding *work, const ScriptFrame *frame)
{
    enum { ALL_PARTS = 1 << SCRIPT_CODE | 1 << SCRIPT_NAME | 1 << SCRIPT_FILE };
    if ((work->parts & ALL_PARTS) == ALL_PARTS)
        learn(work->codes, work->loaded, work->engine, &work->described);
    work->parts = 0;
    const LoadedCode *code = map_get_pointer(&work->loaded->by_key, frame->code_key);
    /* A frame that has not started is just before its first instruction. */
    if (!code || frame->offset < -2 || frame->offset > (int64_t)code->bytecode_size)
        work->is_broken = true;
    else
        vector_push(&work->reading->frames,
                    (ReadFrame){frame->address, code, .offset = (uint32_t)MAX(frame->offset, 0),
                                .is_running = frame->is_running});
}

static void take_record(Decoding *work, ScriptRecord record, Bytes body)
{
    ScriptValue value = {};
    if (body.size)
        memcpy(&value, body.data, MIN(body.size, sizeof value));
    Reading *reading = work->reading;
    Buffer *texts = work->codes->texts;
    work->parts |= 1U << record.kind % 32;
    switch (record.kind) {
    case SCRIPT_THREAD:
        reading->thread = value.thread;
        break;
    case SCRIPT_FRAME:
        take_frame(work, &value.frame);
        break;
    case SCRIPT_ENTRY:
        if (reading->frames.count && !vector_last(&reading->frames).ends_run) {
            vector_last(&reading->frames).ends_run = true;
            vector_last(&reading->frames).anchor = value.word;
        }
        break;
    case SCRIPT_END:
        reading->end = (ScriptEnd)value.word;
        break;
    case SCRIPT_CODE:
        work->described = value.code;
        texts[TEXT_NAME].count = texts[TEXT_FILE].count = texts[TEXT_LINES].count = 0;
        break;
    case SCRIPT_LINES:
        buffer_append(&texts[TEXT_LINES], body.data, body.size);
        break;
    default:
        append_utf8(&texts[record.kind == SCRIPT_NAME ? TEXT_NAME : TEXT_FILE], body, record.width);
    }
}

void script_codes_read(ScriptCodes *codes, LoadedCodes *loaded, const Engine *engine,
                       StackCopy records, Reading *reading)
{
    reading->frames.count = 0;
    reading->thread = (ScriptThread){};
    reading->end = SCRIPT_BROKEN;
    Decoding work = {codes, loaded, engine, .reading = reading};
    for (uint32_t i = 0; i < records.count; i++) {
        for (Cursor cursor = cursor_over(records.pieces[i].bytes); cursor.left;) {
            ScriptRecord record = {.kind = cursor_u16(&cursor)};
            record.width = cursor_u16(&cursor);
            record.size = cursor_u32(&cursor);
            take_record(&work, record, cursor_take(&cursor, record.size));
            cursor_take(&cursor, -record.size % 8);
        }
    }
    if (work.is_broken || (reading->end == SCRIPT_WHOLE && reading->frames.count &&
                           !vector_last(&reading->frames).ends_run))
        reading->end = SCRIPT_BROKEN;
}

Site *script_codes_site(ScriptCodes *codes, const ReadFrame *frame)
{
    ScriptFunction *function = frame->code->function;
    Site *site = map_get_pointer(&function->sites, frame->offset);
    if (site)
        return site;
    ScriptSite made = {{.binary = function->file,
                        .address = function->dialect->line_at(function->lines, function->first_line,
                                                              frame->offset),
                        .function_start = function->first_line},
                       function->name,
                       function->dialect};
    map_put_pointer(&function->sites, frame->offset,
                    site = arena_copy(&codes->memory, &made, sizeof made));
    return site;
}
