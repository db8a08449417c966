#include "view/listing.h"

#include "view/json.h"
#include "view/jump_arrows.h"
#include "view/source_lines.h"

#include <inttypes.h>

enum { CONTEXT_LINES = 2, LONGEST_FILLED_GAP = 12, MNEMONIC_WIDTH = 7 };

typedef struct Laying {
    Listing *listing;
    const Annotation *annotation;
    SourceLines source;
} Laying;

static char *place_text(const AnnotatedInstruction *row)
{
    AUTO_FREE char *file = text_printable(basename(row->file));
    return string_format("%s:%u", file, row->line);
}

static bool is_same_place(const AnnotatedInstruction *left, const AnnotatedInstruction *right)
{
    return left && left->line == right->line && string_equals(left->file, right->file) &&
           string_equals(left->inlined ? left->inlined : "", right->inlined ? right->inlined : "");
}

static void add_source_line(Laying *laying, const AnnotatedInstruction *row, const char *lead)
{
    const char *source = source_lines_get(&laying->source, row->file, row->line);
    AUTO_FREE char *place = place_text(row);
    Buffer text = {};
    BUFFER_PUT(&text, lead, place, source ? "  " : "", source ? source + strspn(source, " ") : "");
    if (row->inlined)
        BUFFER_PUT(&text, "  (", row->inlined, ")");
    vector_push(&laying->listing->lines, (ListingLine){.text = buffer_string(&text)});
}

static void add_instruction_line(Laying *laying, const AnnotatedInstruction *row, int width,
                                 const char *arrows)
{
    Buffer text = {};
    int length = (int)strcspn(row->text, " ");
    buffer_format(&text, "%*" PRIx64 ": %s  %-*.*s%s", width, row->address, arrows,
                  row->text[length] ? MNEMONIC_WIDTH : 0, length, row->text, row->text + length);
    if (row->target_name)
        BUFFER_PUT(&text, row->flow == FLOW_ON ? "  # <" : " <", row->target_name, ">");
    vector_push(&laying->listing->lines,
                (ListingLine){row, row->weight, true, buffer_string(&text)});
}

static void lay_instructions(Laying *laying, bool with_source)
{
    const Annotation *annotation = laying->annotation;
    AUTO(jump_arrows_deinit) JumpArrows arrows;
    jump_arrows_init(&arrows, annotation);
    int width = snprintf(nullptr, 0, "%" PRIx64, vector_last(&annotation->instructions).address);
    const AnnotatedInstruction *shown = nullptr;
    AUTO_VECTOR Buffer lead = {};
    vector_each(row, &annotation->instructions) {
        size_t index = (size_t)(row - annotation->instructions.items);
        if (with_source && row->file && !is_same_place(shown, row)) {
            lead.count = 0;
            buffer_format(&lead, "%*s", width + 2, "");
            jump_arrows_draw(&arrows, index, true, &lead);
            add_source_line(laying, shown = row, buffer_string(&lead));
        }
        lead.count = 0;
        jump_arrows_draw(&arrows, index, false, &lead);
        add_instruction_line(laying, row, width, buffer_string(&lead));
    }
}

static int by_place(const void *left_row, const void *right_row)
{
    const AnnotatedInstruction *left = left_row, *right = right_row;
    int order = strcmp(left->file ? left->file : "", right->file ? right->file : "");
    return order ? order : COMPARE(left->line, right->line);
}

static void add_numbered_line(Laying *laying, const char *file, uint32_t number,
                              const Weight *weight)
{
    const char *source = source_lines_get(&laying->source, file, number);
    if (source || weight)
        vector_push(&laying->listing->lines,
                    (ListingLine){nullptr, weight ? *weight : (Weight){}, weight != nullptr,
                                  string_format("%6u  %s", number, source ? source : "")});
}

/* File by file, each line that has code, and the lines around it. */
static void lay_source(Laying *laying)
{
    AUTO_VECTOR VECTOR(AnnotatedInstruction) rows = {};
    vector_each(row, &laying->annotation->instructions)
        vector_push(&rows, *row);
    vector_sort(&rows, by_place);
    const AnnotatedInstruction *last = nullptr;
    for (size_t at = 0, end; at < rows.count; at = end) {
        const AnnotatedInstruction *row = &rows.items[at];
        Weight weight = {};
        for (end = at; end < rows.count && !by_place(row, &rows.items[end]); end++)
            weight_add(&weight, rows.items[end].weight);
        if (!row->file) {
            vector_push(&laying->listing->lines,
                        (ListingLine){nullptr, weight, true, string_copy("(no source line)")});
            continue;
        }
        bool is_new_file = !last || !string_equals(last->file, row->file);
        bool is_apart = is_new_file || row->line - last->line > LONGEST_FILLED_GAP;
        if (is_apart)
            vector_push(&laying->listing->lines,
                        (ListingLine){.text = text_printable(is_new_file ? row->file : "   ...")});
        for (uint32_t number = is_apart ? row->line - MIN(row->line - 1, CONTEXT_LINES)
                                        : last->line + 1;
             number < row->line; number++)
            add_numbered_line(laying, row->file, number, nullptr);
        add_numbered_line(laying, row->file, row->line, &weight);
        last = row;
    }
}

void listing_init(Listing *listing, const Annotation *annotation, const ListingOptions *options)
{
    *listing = (Listing){};
    Laying laying = {listing, annotation,
                     .source.built_unix_ns =
                         options->trusts_source ? 0 : annotation->built_unix_ns};
    if (options->mode == LISTING_SOURCE || annotation->is_source_only)
        lay_source(&laying);
    else
        lay_instructions(&laying, options->mode == LISTING_BOTH);
    vector_each(warning, &annotation->warnings)
        vector_push(&listing->warnings, string_copy(*warning));
    vector_each(path, &laying.source.changed)
        vector_push(&listing->warnings,
                    string_format("%s has changed since the program was built, so its text is left "
                                  "out; --trust-source shows it",
                                  *path));
    source_lines_deinit(&laying.source);
}

void listing_deinit(Listing *listing)
{
    vector_each(line, &listing->lines)
        free(line->text);
    vector_free(&listing->lines);
    string_list_deinit(&listing->warnings);
}

void listing_print(FILE *out, const Listing *listing, const Annotation *annotation,
                   const char *event, bool shows_counts)
{
    fprintf(out,
            "%8s |\tSource code & Disassembly of %s for %s (%" PRIu64
            " samples, percent: local period)\n",
            shows_counts ? "Samples" : "Percent", annotation->module, event,
            annotation->weight.count);
    fprintf(out, "%s\n",
            "--------------------------------------------------------------------------------");
    vector_each(warning, &listing->warnings)
        fprintf(out, "%8s : Warning: %s\n", "", *warning);
    fprintf(out, "%8s : <%s>:\n", "", annotation->name);
    vector_each(line, &listing->lines) {
        if (!line->has_weight)
            fprintf(out, "%8s", "");
        else if (shows_counts)
            fprintf(out, "%8" PRIu64, line->weight.count);
        else
            fprintf(out, "%8.2f", percent(line->weight.period, annotation->weight.period));
        fprintf(out, " :   %s\n", line->text);
    }
    fputc('\n', out);
}

json_t *annotation_json(const Annotation *annotation)
{
    json_t *rows = json_array();
    vector_each(row, &annotation->instructions) {
        AUTO_FREE char *file = row->file ? text_printable(row->file) : nullptr;
        json_array_append_new(rows,
                              json_pack("{so ss ss* ss* so* ss* so so}", "address",
                                        json_sprintf("%#" PRIx64, row->address), "text", row->text,
                                        "target", row->target_name, "file", file, "line",
                                        file ? json_count(row->line) : nullptr, "inlined",
                                        row->inlined, "samples", json_count(row->weight.count),
                                        "period", json_count(row->weight.period)));
    }
    return json_pack("{ss ss so so so so}", "symbol", annotation->name, "dso", annotation->module,
                     "samples", json_count(annotation->weight.count), "period",
                     json_count(annotation->weight.period), "warnings",
                     json_strings(&annotation->warnings), "instructions", rows);
}
