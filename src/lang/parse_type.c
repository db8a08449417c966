/* C's declarations, laid out as on x86-64 and arm64. */
#include "lang/builtin.h"
#include "lang/parser.h"

#include <ctype.h>

enum { LARGEST_TYPE = 1 << 30 };

static const char *const qualifiers[] = {"const",  "volatile", "restrict", "__restrict",
                                         "__user", "__rcu",    nullptr};
static const char *const integer_words[] = {"unsigned", "signed", "char",   "short", "int",
                                            "long",     "float",  "double", nullptr};
static const char *const other_words[] = {"struct", "union", "enum", "void", nullptr};

static bool sees_one_of(Parser *parser, const char *const *words)
{
    while (*words && !parser_sees(parser, *words))
        words++;
    return *words;
}

/* Gives whether one of them asks for no padding. */
static bool skip_qualifiers(Parser *parser)
{
    bool is_packed = false;
    while (sees_one_of(parser, qualifiers) || parser_sees(parser, "__attribute__")) {
        if (!string_equals(parser_take(parser).text, "__attribute__"))
            continue;
        parser_expect(parser, "(");
        for (unsigned depth = 1; depth && parser_peek(parser)->kind != TOKEN_END;) {
            depth += parser_sees(parser, "(") - parser_sees(parser, ")");
            Token word = parser_take(parser);
            if (word.kind == TOKEN_NAME && strstr(word.text, "aligned"))
                SOURCE_FAIL_ADVISING(parser->source, word.span, "Write the padding as a field.",
                                     "sear has no aligned attribute");
            is_packed |= strstr(word.text, "packed") != nullptr;
        }
    }
    return is_packed;
}

static Type *parse_integer(Parser *parser)
{
    uint32_t size = 4;
    bool is_unsigned = false, has_sign = false;
    while (sees_one_of(parser, integer_words)) {
        const char *word = parser_take(parser).text;
        is_unsigned |= string_equals(word, "unsigned");
        has_sign |= string_ends_with(word, "signed");
        size = string_equals(word, "char")                                    ? 1
               : string_equals(word, "short")                                 ? 2
               : string_equals(word, "long") || string_equals(word, "double") ? 8
                                                                              : size;
    }
    return size == 1 && !has_sign ? type_character() : type_integer(size, !is_unsigned);
}

static Type *parse_enum(Parser *parser)
{
    const char *tag = parser_peek(parser)->kind == TOKEN_NAME ? parser_take(parser).text : "";
    tag = source_format(parser->source, "enum %s", tag);
    if (!parser_accept(parser, "{")) {
        Type *defined = type_table_named(parser->types, tag, false);
        return defined ? defined : type_integer(4, false);
    }
    bool is_signed = false;
    for (uint64_t value = 0; !parser_accept(parser, "}"); value++) {
        const char *name = parser_expect_kind(parser, TOKEN_NAME, "a name").text;
        if (parser_accept(parser, "="))
            value = parse_constant(parser);
        type_table_define(parser->types, NAME_OF_CONSTANT, name, nullptr, value);
        is_signed |= (int64_t)value < 0;
        parser_accept(parser, ",");
    }
    type_table_define(parser->types, NAME_OF_TYPE, tag, type_integer(4, is_signed), 0);
    return type_integer(4, is_signed);
}

static Type *parse_dimensions(Parser *parser, Type *element)
{
    if (!parser_accept(parser, "["))
        return element;
    Span span = parser->last;
    uint64_t count = parser_sees(parser, "]") ? 0 : parse_constant(parser);
    parser_expect(parser, "]");
    parser_descend(parser);
    element = parse_dimensions(parser, element);
    parser->depth--;
    type_table_require(parser->types, element, span);
    if (count > LARGEST_TYPE / MAX(element->size, 1))
        SOURCE_FAIL(parser->source, span, "this array is larger than 1 GB");
    return type_array(parser->source, element, (uint32_t)count);
}

/* `name` is null where none may be given. */
static Type *parse_declarator(Parser *parser, Type *type, const char **name)
{
    unsigned depth = parser->depth;
    for (const Type *inner = type->element; inner; inner = inner->element)
        parser_descend(parser); /* through a typedef */
    for (skip_qualifiers(parser); parser_accept(parser, "*"); skip_qualifiers(parser)) {
        parser_descend(parser);
        type = type_pointer(parser->source, type);
    }
    parser->depth = depth;
    if (name && parser_accept(parser, "(")) { /* a pointer to a function */
        parser_descend(parser);
        parse_declarator(parser, type, name);
        parser->depth--;
        parser_expect(parser, ")");
        parser_expect(parser, "(");
        for (unsigned open = 1; open && parser_peek(parser)->kind != TOKEN_END; parser_take(parser))
            open += parser_sees(parser, "(") - parser_sees(parser, ")");
        return type_pointer(parser->source, type_void());
    }
    if (name)
        *name = parser_peek(parser)->kind == TOKEN_NAME ? parser_take(parser).text : "";
    return parse_dimensions(parser, type);
}

static Type *parse_base(Parser *parser);

static Field *parse_fields(Parser *parser)
{
    Field *first = nullptr, **last = &first;
    while (!parser_accept(parser, "}")) {
        skip_qualifiers(parser);
        bool is_record = parser_sees(parser, "struct") || parser_sees(parser, "union");
        Type *base = parse_base(parser);
        bool may_lack_name = base->kind == TYPE_INTEGER || (is_record && !*base->name);
        do {
            Field *field = *last = SOURCE_NEW(parser->source, Field);
            last = &field->next;
            field->type = parse_declarator(parser, base, &field->name);
            if (!*field->name && !may_lack_name)
                parser_fail_expecting(parser, "a name");
            may_lack_name &= !is_record;
            type_table_require(parser->types, field->type, parser->last);
            if (!parser_accept(parser, ":"))
                continue;
            uint64_t width = parse_constant(parser);
            if (field->type->kind != TYPE_INTEGER || !width || width > field->type->size * 8)
                SOURCE_FAIL(parser->source, parser->last, "this width does not fit its type");
            field->bit_count = (uint8_t)width;
        } while (parser_accept(parser, ","));
        if (skip_qualifiers(parser))
            SOURCE_FAIL(parser->source, parser->last, "only a whole struct can be packed");
        if (!parser_sees(parser, "}"))
            parser_expect(parser, ";");
    }
    return first;
}

static void lay_out(Parser *parser, Type *record, bool is_packed)
{
    uint64_t next_bit = 0, end_bit = 0;
    record->alignment = 1;
    list_each(field, record->fields) {
        uint32_t alignment = is_packed ? 1 : field->type->alignment;
        uint64_t unit = (uint64_t)alignment * 8, bit = record->is_union ? 0 : next_bit;
        if (!field->bit_count || (!is_packed && bit % unit + field->bit_count > unit))
            bit = roundup(bit, unit);
        field->offset = (uint32_t)(bit / 8);
        field->first_bit = bit % 8;
        next_bit = bit + (field->bit_count ? field->bit_count : (uint64_t)field->type->size * 8);
        end_bit = MAX(end_bit, next_bit);
        record->alignment = MAX(record->alignment, alignment);
        if (end_bit / 8 > LARGEST_TYPE)
            SOURCE_FAIL(parser->source, parser->last, "this is larger than 1 GB");
    }
    record->size = (uint32_t)roundup((end_bit + 7) / 8, record->alignment);
    record->is_complete = true;
}

/* At the top of a script a probe may follow, whose name must not be read as tokens. */
static bool sees_attribute(Parser *parser)
{
    return lexer_peek(&parser->lexer) == '_';
}

static Type *parse_record(Parser *parser, bool is_union)
{
    bool is_packed = skip_qualifiers(parser);
    const char *name = parser_peek(parser)->kind == TOKEN_NAME ? parser_take(parser).text : "";
    Span span = parser->last;
    Type *record = *name ? type_table_record(parser->types, name, is_union)
                         : type_new(parser->source, TYPE_RECORD, 0);
    if (*name && !parser_sees(parser, "{"))
        return record;
    if (record->is_complete)
        SOURCE_FAIL(parser->source, span, "this is defined already");
    parser_expect(parser, "{");
    *record = (Type){TYPE_RECORD, .is_union = is_union, .name = name};
    parser_descend(parser);
    record->fields = parse_fields(parser);
    parser->depth--;
    if (sees_attribute(parser))
        is_packed |= skip_qualifiers(parser);
    lay_out(parser, record, is_packed);
    return record;
}

static Type *parse_base(Parser *parser)
{
    skip_qualifiers(parser);
    if (sees_one_of(parser, integer_words))
        return parse_integer(parser);
    Token name = parser_expect_kind(parser, TOKEN_NAME, "a type");
    if (string_equals(name.text, "struct") || string_equals(name.text, "union"))
        return parse_record(parser, *name.text == 'u');
    if (string_equals(name.text, "enum"))
        return parse_enum(parser);
    Type *type = string_equals(name.text, "void")
                     ? type_void()
                     : type_table_named(parser->types, name.text, true);
    if (!type)
        SOURCE_FAIL(parser->source, name.span, "unknown type '%s'", name.text);
    return type;
}

bool parser_sees_type(Parser *parser)
{
    if (sees_one_of(parser, qualifiers) || sees_one_of(parser, integer_words) ||
        sees_one_of(parser, other_words))
        return true;
    const Token *token = parser_peek(parser);
    if (token->kind != TOKEN_NAME || builtin_find(token->text))
        return false;
    char after = lexer_peek(&parser->lexer);
    return (after == ')' || after == '*' || after == '[' || after == ',') &&
           type_table_named(parser->types, token->text,
                            islower((unsigned char)*token->text) || *token->text == '_');
}

Type *parse_type(Parser *parser)
{
    return parse_declarator(parser, parse_base(parser), nullptr);
}

void parse_definition(Parser *parser)
{
    bool is_typedef = parser_accept(parser, "typedef");
    Type *base = parse_base(parser);
    while (is_typedef) {
        const char *name;
        Type *type = parse_declarator(parser, base, &name);
        type_table_define(parser->types, NAME_OF_TYPE, name, type, 0);
        is_typedef = parser_accept(parser, ",");
    }
    if (parser->has_token)
        parser_expect(parser, ";");
}

typedef struct Declaration {
    Parser parser;
    Type *type;
} Declaration;

static void read_declaration(void *context)
{
    Declaration *declaration = context;
    Type *type = parse_type(&declaration->parser);
    if (parser_peek(&declaration->parser)->kind == TOKEN_END)
        declaration->type = type;
}

Type *parse_declaration(TypeTable *types, const char *text)
{
    /* The types must outlive this text, so the script's own source stands in for it. */
    Source *source = types->source;
    const char *script = source->text;
    source->text = text;
    Declaration declaration = {.parser = {.source = source, .types = types}};
    lexer_init(&declaration.parser.lexer, source);
    source_try(source, read_declaration, &declaration);
    source->text = script;
    return declaration.type;
}
