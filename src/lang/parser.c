#include "lang/parser.h"

#include <ctype.h>

const Token *parser_peek(Parser *parser)
{
    if (!parser->has_token)
        parser->token = lexer_next(&parser->lexer);
    parser->has_token = true;
    return &parser->token;
}

Token parser_take(Parser *parser)
{
    parser->last = parser_peek(parser)->span;
    parser->has_token = false;
    return parser->token;
}

bool parser_sees(Parser *parser, const char *text)
{
    const Token *token = parser_peek(parser);
    return (token->kind == TOKEN_MARK || token->kind == TOKEN_NAME) &&
           string_equals(token->text, text);
}

bool parser_accept(Parser *parser, const char *text)
{
    if (!parser_sees(parser, text))
        return false;
    parser_take(parser);
    return true;
}

void parser_fail_expecting(Parser *parser, const char *what)
{
    const Token *token = parser_peek(parser);
    if (token->kind == TOKEN_END)
        SOURCE_FAIL(parser->source, ((Span){parser->last.end, parser->last.end}),
                    "expected %s, but the script ends", what);
    SOURCE_FAIL(parser->source, token->span, "expected %s, not '%.40s'", what,
                source_text(parser->source, token->span));
}

void parser_expect(Parser *parser, const char *text)
{
    if (!parser_accept(parser, text))
        parser_fail_expecting(parser, source_format(parser->source, "'%s'", text));
}

Token parser_expect_kind(Parser *parser, TokenKind kind, const char *what)
{
    if (parser_peek(parser)->kind != kind)
        parser_fail_expecting(parser, what);
    return parser_take(parser);
}

void parser_descend(Parser *parser)
{
    if (++parser->depth > DEEPEST_NESTING)
        SOURCE_FAIL(parser->source, parser->last, "this nests over %d deep", DEEPEST_NESTING);
}

static Expr *parse_variable(Parser *parser)
{
    Token token = parser_expect_kind(parser, TOKEN_VARIABLE, "a variable");
    Expr *variable = SOURCE_NEW(parser->source, Expr);
    *variable = (Expr){EXPR_VARIABLE, token.span, .text = token.text};
    return variable;
}

static void parse_let(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_LET;
    statement->variable = parse_variable(parser);
    if (parser_accept(parser, ":"))
        statement->variable->named_type = parser_accept(parser, "string")
                                              ? type_new(parser->source, TYPE_STRING, 1)
                                              : parse_type(parser);
    if (parser_accept(parser, "="))
        statement->value = parse_expression(parser);
}

static void parse_for(Parser *parser, Statement *statement)
{
    bool is_bracketed = parser_accept(parser, "(");
    statement->variable = parse_variable(parser);
    parser_expect(parser, ":");
    statement->value = parse_operand(parser);
    statement->kind = parser_accept(parser, "..") ? STATEMENT_FOR_RANGE : STATEMENT_FOR_MAP;
    if (statement->kind == STATEMENT_FOR_RANGE)
        statement->limit = parse_expression(parser);
    else
        parser->uses |= USES_CALLBACKS;
    if (is_bracketed)
        parser_expect(parser, ")");
}

static Statement *parse_statement(Parser *parser)
{
    static const struct {
        const char *keyword;
        StatementKind kind;
        bool has_block;
    } keywords[] = {{"if", STATEMENT_IF, true},
                    {"while", STATEMENT_WHILE, true},
                    {"unroll", STATEMENT_UNROLL, true},
                    {"break", STATEMENT_BREAK, false},
                    {"continue", STATEMENT_CONTINUE, false},
                    {"return", STATEMENT_RETURN, false}};
    Statement *statement = SOURCE_NEW(parser->source, Statement);
    statement->span = parser_peek(parser)->span;
    bool has_block = false;
    array_each(row, keywords) {
        if (!statement->kind && parser_accept(parser, row->keyword)) {
            statement->kind = row->kind;
            has_block = row->has_block;
        }
    }
    if (!statement->kind && (has_block = parser_accept(parser, "for")))
        parse_for(parser, statement);
    else if (!statement->kind && parser_accept(parser, "let"))
        parse_let(parser, statement);
    else if (!statement->kind || has_block)
        statement->value = parse_expression(parser);
    statement->span = span_join(statement->span, parser->last);
    parser_descend(parser);
    if (has_block)
        statement->body = parse_block(parser);
    else if (!parser_sees(parser, "}") && !parser_accept(parser, ";"))
        parser_fail_expecting(parser, "';' or '}'");
    if (statement->kind == STATEMENT_IF && parser_accept(parser, "else"))
        statement->otherwise =
            parser_sees(parser, "if") ? parse_statement(parser) : parse_block(parser);
    parser->depth--;
    return statement;
}

Statement *parse_block(Parser *parser)
{
    parser_expect(parser, "{");
    Span opening = parser->last;
    Statement *first = nullptr, **last = &first;
    while (!parser_accept(parser, "}")) {
        if (parser_peek(parser)->kind == TOKEN_END)
            SOURCE_FAIL(parser->source, opening, "this has no closing '}'");
        if (parser_accept(parser, ";"))
            continue;
        *last = parse_statement(parser);
        last = &(*last)->next;
    }
    return first;
}

/* Replaces each $1 and so on. */
static const char *with_parameters(Parser *parser, Span span)
{
    char text[LONGEST_PROBE_NAME];
    size_t length = 0;
    for (char *at = source_text(parser->source, span), *rest; *at; at = rest) {
        const char *part = at;
        size_t size = 1;
        rest = at + 1;
        if (*at == '$' && isdigit((unsigned char)at[1])) {
            uint64_t number = strtoull(at + 1, &rest, 10);
            if (!number || number > parser->parameter_count)
                SOURCE_FAIL_ADVISING(parser->source, span,
                                     "Parameters follow the script or its name.",
                                     "the parameter %.*s was not given", (int)(rest - at), at);
            size = strlen(part = parser->parameters[number - 1]);
        }
        if (size > sizeof text - length)
            SOURCE_FAIL(parser->source, span, "this name is longer than %zu KB", sizeof text >> 10);
        memcpy(text + length, part, size);
        length += size;
    }
    return arena_string(&parser->source->memory, text, length);
}

static ProbeName *parse_probe_name(Parser *parser)
{
    ProbeName *name = SOURCE_NEW(parser->source, ProbeName);
    name->span = lexer_probe_name(&parser->lexer);
    if (name->span.start == name->span.end)
        parser_fail_expecting(parser, "a probe");
    parser->last = name->span;
    if (parser->probe_name_count++ == MOST_PROBE_NAMES)
        SOURCE_FAIL(parser->source, name->span, "the script names over %d probes",
                    MOST_PROBE_NAMES);
    Error *error =
        probe_name_parse(parser->source, with_parameters(parser, name->span), false, name);
    if (error)
        source_raise(parser->source, name->span, error);
    return name;
}

static Probe *parse_probe(Parser *parser)
{
    Probe *probe = SOURCE_NEW(parser->source, Probe);
    ProbeName **last = &probe->names;
    do {
        *last = parse_probe_name(parser);
        last = &(*last)->next;
    } while (parser_accept(parser, ",") && lexer_peek(&parser->lexer) != '{');
    parser->uses = 0;
    size_t start = parser->lexer.bytes_read;
    if (parser_accept(parser, "/")) {
        probe->predicate = parse_expression(parser);
        parser_expect(parser, "/");
    }
    probe->body = parse_block(parser);
    probe->uses = parser->uses;
    probe->size = parser->lexer.bytes_read - start;
    return probe;
}

static void add_setting(Parser *parser, Syntax *syntax, Token name, Token value)
{
    Setting *setting = SOURCE_NEW(parser->source, Setting);
    *setting = (Setting){name.text,
                         value.kind == TOKEN_NUMBER
                             ? source_format(parser->source, "%ju", (uintmax_t)value.number)
                             : value.text,
                         span_join(name.span, value.span), syntax->settings};
    syntax->settings = setting;
}

static void parse_config(Parser *parser, Syntax *syntax)
{
    parser_expect(parser, "=");
    parser_expect(parser, "{");
    while (!parser_accept(parser, "}")) {
        Token name = parser_expect_kind(parser, TOKEN_NAME, "a setting");
        parser_expect(parser, "=");
        add_setting(parser, syntax, name, parser_take(parser));
        parser_accept(parser, ";");
    }
}

/* let @name = hash(1000); */
static void parse_map_declaration(Parser *parser, Syntax *syntax)
{
    Token name = parser_expect_kind(parser, TOKEN_MAP, "a map");
    parser_expect(parser, "=");
    parser_expect_kind(parser, TOKEN_NAME, "a kind of map");
    parser_expect(parser, "(");
    add_setting(parser, syntax, name, parser_expect_kind(parser, TOKEN_NUMBER, "its size"));
    parser_expect(parser, ")");
}

/* The next word, without committing to read it as a token. */
static const char *first_word(Parser *parser)
{
    lexer_peek(&parser->lexer);
    Lexer ahead = parser->lexer;
    char *word = source_text(parser->source, lexer_probe_name(&ahead));
    word[strcspn(word, "=")] = '\0';
    return word;
}

Syntax parse_script(TypeTable *types, char *const *parameters)
{
    Parser parser = {types->source, types, .parameters = parameters};
    while (parameters && parameters[parser.parameter_count])
        parser.parameter_count++;
    lexer_init(&parser.lexer, parser.source);
    Syntax syntax = {};
    Probe **last = &syntax.probes;
    for (char first; (first = lexer_peek(&parser.lexer));) {
        const char *word = first_word(&parser);
        if (first == ';') {
            parser_take(&parser);
        } else if (string_equals(word, "struct") || string_equals(word, "union") ||
                   string_equals(word, "enum") || string_equals(word, "typedef")) {
            parse_definition(&parser);
        } else if (string_equals(word, "config")) {
            parser_take(&parser);
            parse_config(&parser, &syntax);
        } else if (string_equals(word, "let")) {
            parser_take(&parser);
            parse_map_declaration(&parser, &syntax);
        } else if (string_equals(word, "macro") || string_equals(word, "fn") ||
                   string_equals(word, "import")) {
            SOURCE_FAIL(parser.source, parser_take(&parser).span, "sear has no '%s'", word);
        } else {
            *last = parse_probe(&parser);
            last = &(*last)->next;
        }
    }
    if (!syntax.probes)
        SOURCE_FAIL_ADVISING(parser.source, parser.last, "Try  BEGIN { print(\"hello\"); exit(); }",
                             "the script has no probes");
    return syntax;
}
