#include "probing/probe_list.h"

#include "base/text.h"
#include "lang/syntax.h"
#include "lang/type_table.h"

typedef struct ProbeList {
    Host *host;
    const char *pattern;
    bool shows_arguments;
    FILE *out;
    Source source;
    TypeTable types;
    VECTOR(const Point *) points;
} ProbeList;

static void print_declaration(ProbeList *list, const char *indent, const char *type,
                              const char *name, const char *end)
{
    size_t length = string_starts_with(type, "__data_loc") ? strlen(type) : strcspn(type, "[");
    AUTO_FREE char *raw = string_format("%.*s %s%s", (int)length, type, name, type + length);
    AUTO_FREE char *line = text_printable(raw);
    fprintf(list->out, "%s%s%s\n", indent, line, end);
}

static void print_argument(ProbeList *list, const Argument *argument, size_t index)
{
    Source *source = &list->source;
    const Type *type = argument->type     ? argument->type
                       : argument->btf_id ? type_table_from_btf(&list->types, argument->btf_id)
                                          : type_integer(argument->size, argument->is_signed);
    print_declaration(
        list, "    ", argument->declaration ? argument->declaration : type_name(source, type),
        *argument->name ? argument->name : source_format(source, "arg%zu", index), "");
}

static void print_fields(ProbeList *list, Type *record, const char *indent)
{
    Source *source = &list->source;
    type_complete(record);
    list_each(field, record->fields) {
        if (*field->name)
            print_declaration(list, indent, type_name(source, field->type), field->name,
                              field->bit_count ? source_format(source, ": %u;", field->bit_count)
                                               : ";");
        else if (field->type->kind == TYPE_RECORD)
            print_fields(list, field->type, indent);
    }
}

static void print_record(void *context)
{
    ProbeList *list = context;
    const char *name = strchr(list->pattern, ' ') + 1;
    Type *record = type_table_record(&list->types, name, *list->pattern == 'u');
    type_table_require(&list->types, record, (Span){0, (uint32_t)strlen(list->source.text)});
    fprintf(list->out, "%s {\n", list->pattern);
    print_fields(list, record, "\t");
    fputs("};\n", list->out);
}

/* `filter` is for whole names, and may be null. */
static Error *gather(ProbeList *list, ProbeName *name, const char *filter)
{
    size_t fewest = name->kind == PROBE_TRACEPOINT || name->kind == PROBE_UPROBE ||
                            name->kind == PROBE_URETPROBE || name->kind == PROBE_USDT
                        ? 2
                        : 1;
    while (name->part_count < fewest)
        name->parts[name->part_count++] = "*";
    /* With the kernel's stack in use, a tracepoint is left as tracefs describes it. */
    unsigned uses = USES_KERNEL_STACK | (list->shows_arguments ? USES_ARGS : 0);
    Point *points = nullptr;
    World *world = &list->host->world;
    TRY(world->find_points(world, &list->source, name, uses, &points));
    list_each(point, points)
        if (!filter || matches(filter, point->name) ||
            matches(filter, strrchr(point->name, ':') + 1))
            vector_push(&list->points, point);
    return nullptr;
}

static Error *gather_all_kinds(ProbeList *list)
{
    static const ProbeKind kinds[] = {PROBE_TRACEPOINT, PROBE_RAW_TRACEPOINT, PROBE_KPROBE,
                                      PROBE_FENTRY,     PROBE_SOFTWARE,       PROBE_HARDWARE,
                                      PROBE_USDT};
    Error *first_error = nullptr;
    array_each(kind, kinds) {
        ProbeName *name = SOURCE_NEW(&list->source, ProbeName);
        *name = (ProbeName){*kind, .provider = probe_kind_name(*kind)};
        Error *error = gather(list, name, list->pattern);
        if (kind == kinds)
            first_error = error;
        else
            error_destroy(error);
    }
    if (first_error && !list->points.count)
        return first_error;
    error_destroy(first_error);
    return list->points.count ? nullptr : error_new("no probe matches '%s'", list->pattern);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(const Point *const *)left)->name, (*(const Point *const *)right)->name);
}

static Error *print_probes(ProbeList *list)
{
    ProbeName name = {};
    Error *unparsed = probe_name_parse(&list->source, list->pattern, true, &name);
    error_destroy(unparsed);
    TRY(unparsed ? gather_all_kinds(list) : gather(list, &name, nullptr));
    vector_sort(&list->points, by_name);
    vector_each(point, &list->points) {
        if (point > list->points.items && by_name(point, point - 1) == 0)
            continue;
        AUTO_FREE char *shown = text_printable((*point)->name);
        fprintf(list->out, "%s\n", shown);
        size_t index = 0;
        list_each(argument, list->shows_arguments ? (*point)->arguments : nullptr)
            print_argument(list, argument, index++);
        if (list->shows_arguments && (*point)->result)
            print_argument(list, (*point)->result, 0);
    }
    return nullptr;
}

Error *probe_list_print(Host *host, const char *pattern, bool shows_arguments, FILE *out)
{
    ProbeList list = {host, pattern, shows_arguments, out,
                      .types = {&list.source, .world = &host->world}};
    source_init(&list.source, "-l", pattern);
    Error *error = string_starts_with(pattern, "struct ") || string_starts_with(pattern, "union ")
                       ? source_attempt(&list.source, print_record, &list)
                       : print_probes(&list);
    vector_free(&list.points);
    type_table_deinit(&list.types);
    source_deinit(&list.source);
    return error;
}

void probe_list_print_script(const Script *script, FILE *out)
{
    vector_each(program, &script->programs) {
        const Point *point = program->points;
        for (uint32_t i = 0; i < program->point_count; i++, point = point->next) {
            AUTO_FREE char *shown = text_printable(point->name);
            fprintf(out, "%s\n", shown);
        }
    }
}
